import type { RequestOptions } from 'node:https';
import { urlToHttpOptions } from 'node:url';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import type { ConnectionSpec } from '../spec/blocks/agent.ts';

function base64(text: string | undefined): string | undefined {
  return text && Buffer.from(text).toString('base64');
}

export async function requestOptionsOf(connection: ConnectionSpec): Promise<RequestOptions> {
  const url = new URL(connection.host ?? '');
  const config = new KubeConfig();
  config.loadFromClusterAndUser(
    {
      name: 'linked',
      server: url.href,
      caData: base64(connection.cluster_ca_certificate),
      // The library allows plain HTTP only with this.
      skipTLSVerify: connection.insecure === true || url.protocol === 'http:',
      tlsServerName: connection.tls_server_name,
      proxyUrl: connection.proxy_url,
    },
    {
      name: 'linked',
      token: connection.token,
      username: connection.username,
      password: connection.password,
      certData: base64(connection.client_certificate),
      keyData: base64(connection.client_key),
    },
  );
  const { protocol, hostname, port } = urlToHttpOptions(url);
  const options: RequestOptions = { protocol, hostname, port, path: url.pathname.replace(/\/$/, '') };
  await config.applyToHTTPSOptions(options);
  return options;
}
