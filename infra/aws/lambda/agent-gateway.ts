import { PermanentError } from '../../../shared/base/errors.ts';
import type { AgentGateway } from '../../../shared/parts/agent/gateway.ts';

function cannotListen(): PermanentError {
  return new PermanentError({
    cause: 'agent.listen is for an embedded home. On AWS, agents report to API Gateway.',
    remedy:
      "Take out agent.listen, and agent.endpoint too unless it leads to this deployment's agents' API. Then run 'keelson up'.",
  });
}

/** API Gateway is always open, and has a certificate that agents trust without a pin. */
export function agentGateway(defaultUrl: string): AgentGateway {
  return {
    addressFor: async ({ endpoint = defaultUrl, listen }) => {
      if (listen) throw cannotListen();
      return { url: endpoint };
    },
    open: () => Promise.reject(cannotListen()),
    openFor: () => Number.POSITIVE_INFINITY,
  };
}
