import type {
  ApiGatewayManagementApi,
  ApiGatewayManagementApiClientConfig,
} from '@aws-sdk/client-apigatewaymanagementapi';
import pRetry from 'p-retry';
import type { Relay } from '../../../shared/site/relay.ts';
import { Lines } from '../../../shared/store/lines.ts';
import type { Table } from '../../../shared/store/table.ts';

/** `url` is the stage's. It loads its clients late, since few calls of few functions need them. */
export function gatewayRelay(url: string, table: Table, config: ApiGatewayManagementApiClientConfig): Relay {
  let client: Promise<ApiGatewayManagementApi> | undefined;
  const manage = async (call: (api: ApiGatewayManagementApi) => Promise<unknown>): Promise<boolean> => {
    client ??= import('@aws-sdk/client-apigatewaymanagementapi').then(
      (sdk) => new sdk.ApiGatewayManagementApi({ ...config, endpoint: url }),
    );
    try {
      await call(await client);
      return true;
    } catch (error) {
      if (error instanceof Error && error.name === 'GoneException') return false;
      throw error;
    }
  };
  return {
    url,
    async open(site, listener) {
      const { dialLine } = await import('../../../shared/site/socket.ts');
      const attempt = async (): ReturnType<Relay['open']> => {
        const headers = { authorization: `Bearer ${await new Lines(table).issueTicket(site)}` };
        return dialLine(new URL(url), { headers }, listener);
      };
      // Forty steps arrive at once, and may be throttled.
      return pRetry(attempt, { retries: 4, minTimeout: 300, randomize: true });
    },
    tell: (ConnectionId, message) =>
      manage((api) => api.postToConnection({ ConnectionId, Data: JSON.stringify(message) })),
    async hangUp({ line: ConnectionId }) {
      if (ConnectionId) await manage((api) => api.deleteConnection({ ConnectionId }));
    },
  };
}
