import type { AgentGateway } from '../../shared/parts/agent/gateway.ts';

/** Always open, as on AWS. Its URL is only written into the agents' Secrets, and nothing dials it. */
export const OPEN_GATEWAY: AgentGateway = {
  addressFor: async () => ({ url: 'https://agents.invalid/api' }),
  wayHere: '',
  open: async () => {},
  openFor: () => Number.POSITIVE_INFINITY,
};
