import {
  type APIGatewayClient,
  CreateApiKeyCommand,
  CreateUsagePlanKeyCommand,
  DeleteApiKeyCommand,
  GetApiKeysCommand,
  GetUsagePlanKeysCommand,
} from '@aws-sdk/client-api-gateway';
import { sha256 } from '../../../shared/base/digest.ts';
import { PermanentError } from '../../../shared/base/errors.ts';
import type { AgentGateway, AgentQuotas } from '../../../shared/parts/agent/gateway.ts';
import type { Settings } from './environment.ts';

function cannotListen(): PermanentError {
  return new PermanentError({
    cause: 'agent.listen is for an embedded home. On AWS, agents report to API Gateway.',
    remedy:
      "Take out agent.listen, and agent.endpoint too unless it leads to this deployment's agents' API. Then run 'keelson up'.",
  });
}

function keyNameOf({ KEELSON_DEPLOYMENT }: Settings, clusterId: string): string {
  return `${KEELSON_DEPLOYMENT}-${clusterId}`;
}

/** Only letters and digits are allowed. It proves nothing: it says whose share of requests a heartbeat uses up. */
function apiKeyNamed(name: string): string {
  return sha256(name);
}

function usagePlanQuotas(client: APIGatewayClient, settings: Settings): AgentQuotas {
  const usagePlanId = settings.KEELSON_AGENT_PLAN;
  const idInPlan = async (nameQuery: string): Promise<string | undefined> => {
    const { items = [] } = await client.send(new GetUsagePlanKeysCommand({ usagePlanId, nameQuery }));
    return items.find(({ name }) => name === nameQuery)?.id;
  };
  const create = async (name: string): Promise<string | undefined> => {
    try {
      return (await client.send(new CreateApiKeyCommand({ name, value: apiKeyNamed(name), enabled: true })))
        .id;
    } catch (error) {
      if (!(error instanceof Error && error.name === 'ConflictException')) throw error;
      // A call that was cut off has left it, or a stack whose state this one adopted.
      const { items = [] } = await client.send(new GetApiKeysCommand({ nameQuery: name }));
      return items.find((key) => key.name === name)?.id;
    }
  };
  return {
    publicUrl: settings.KEELSON_AGENTS_ARE_PUBLIC === 'true' ? settings.KEELSON_AGENT_URL : undefined,
    async admit(clusterId) {
      const name = keyNameOf(settings, clusterId);
      if (!(await idInPlan(name)))
        await client.send(
          new CreateUsagePlanKeyCommand({ usagePlanId, keyId: await create(name), keyType: 'API_KEY' }),
        );
      return apiKeyNamed(name);
    },
    async dismiss(clusterId) {
      const apiKey = await idInPlan(keyNameOf(settings, clusterId));
      if (apiKey) await client.send(new DeleteApiKeyCommand({ apiKey }));
    },
  };
}

/** API Gateway is always open, and has a certificate that agents trust without a pin. */
export function agentGateway(client: APIGatewayClient, settings: Settings): AgentGateway {
  return {
    addressFor: async ({ endpoint = settings.KEELSON_AGENT_URL, listen }, clusterId) => {
      if (listen) throw cannotListen();
      return endpoint ? { url: endpoint, apiKey: apiKeyNamed(keyNameOf(settings, clusterId)) } : undefined;
    },
    wayHere: "Deploy with --public-agent-api, or set agent.endpoint to the agents' private API.",
    open: () => Promise.reject(cannotListen()),
    openFor: () => Number.POSITIVE_INFINITY,
    quotas: usagePlanQuotas(client, settings),
  };
}
