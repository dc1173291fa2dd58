import { createPrivateKey, X509Certificate } from 'node:crypto';
import { attempt } from '../../base/attempt.ts';
import { type ConnectionSpec, LOCAL_CONNECTION_FIELDS } from '../../spec/blocks/agent.ts';
import { error, type Finding, warning } from '../../spec/problem.ts';

const pathOf = (field: keyof ConnectionSpec): string => `connection.${field}`;

function* checkHost({ host }: ConnectionSpec): Generator<Finding> {
  const path = pathOf('host');
  if (!host) {
    yield error(
      path,
      "The API server's address is required. Give it here, or name a kubeconfig in config_path.",
    );
    return;
  }
  if (!/^https?:\/\/[^\s/\\][^\s\\]*$/i.test(host) || !URL.canParse(host)) {
    yield error(path, 'Must be a URL such as https://203.0.113.10:6443.');
    return;
  }
  const { username, password, protocol } = new URL(host);
  if (username || password) yield error(path, 'Must not hold a user name or password.');
  else if (/[?#]/.test(host)) yield error(path, 'Must not have a query or a fragment.');
  else if (protocol === 'http:')
    yield warning(path, 'With http://, credentials travel unencrypted. Use https://.');
}

function* checkTrust({ insecure, cluster_ca_certificate: authority }: ConnectionSpec): Generator<Finding> {
  if (!authority) return;
  if (insecure)
    yield error(pathOf('insecure'), 'A CA certificate is given too, and would not be used. Keep one.');
  if (!attempt(() => new X509Certificate(authority))) {
    yield error(pathOf('cluster_ca_certificate'), 'The certificate cannot be decoded.');
  }
}

function* checkBasicAuth({ token, username, password }: ConnectionSpec): Generator<Finding> {
  if (token && (username || password)) {
    yield error(pathOf('token'), 'A user name or password is given too. Keep either that or the token.');
  } else if (password && !username) yield error(pathOf('username'), 'Is required with a password.');
  else if (username && !password) yield error(pathOf('password'), 'Is required with a user name.');
}

function* checkClientCertificate({ client_certificate, client_key }: ConnectionSpec): Generator<Finding> {
  if (!client_certificate || !client_key) {
    if (client_certificate) yield error(pathOf('client_key'), 'Is required with a client certificate.');
    if (client_key) yield error(pathOf('client_certificate'), 'Is required with a client key.');
    return;
  }
  const certificate = attempt(() => new X509Certificate(client_certificate));
  // With no passphrase at all, OpenSSL may ask for one on the terminal.
  const key = attempt(() => createPrivateKey({ key: client_key, passphrase: '' }));
  if (!certificate) yield error(pathOf('client_certificate'), 'The certificate cannot be decoded.');
  if (!key)
    yield error(pathOf('client_key'), 'The key cannot be decoded. It must be whole, and not encrypted.');
  if (certificate && key && !certificate.checkPrivateKey(key)) {
    yield error(pathOf('client_key'), 'This is not the key of the client certificate.');
  }
}

/** The CLI checks what it has resolved, and the server repeats it. No credential means the stored one. */
export function checkResolvedConnection(connection: ConnectionSpec): Finding[] {
  return [
    ...LOCAL_CONNECTION_FIELDS.filter((field) => connection[field] !== undefined).map((field) =>
      error(pathOf(field), 'Only the CLI resolves this: the server reads no files and runs no commands.'),
    ),
    ...checkHost(connection),
    ...checkTrust(connection),
    ...checkBasicAuth(connection),
    ...checkClientCertificate(connection),
  ];
}
