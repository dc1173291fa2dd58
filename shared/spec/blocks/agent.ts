import { z } from 'zod';
import { secondsOfGoDuration } from '../../base/duration.ts';
import * as access from '../access-values.ts';
import { referable, secret, sparseMap, verbatim } from '../marks.ts';
import * as value from '../values.ts';

export const MAX_LABELS = 50;

function duration(minSeconds: number, maxSeconds: number, range: string): z.ZodString {
  return value.line.refine(
    (text) => secondsOfGoDuration(text) >= minSeconds && secondsOfGoDuration(text) <= maxSeconds,
    `Must be a duration from ${range}, such as 90s or 10m.`,
  );
}

const LABEL_CHARACTERS = 'letters, digits and . \\ - _ @ +';

const labelName = value.line.regex(/^[\w.\\@+-]{1,63}$/, `Must be 1 to 63 ${LABEL_CHARACTERS}.`);
const labelValue = value.line.regex(/^[\w.\\@+-]{0,63}$/, `Must be up to 63 ${LABEL_CHARACTERS}.`);

export const labelSchema = z.strictObject({ label: labelName, value: labelValue.default('') });
export const labelsSchema = sparseMap(labelName, labelValue);

const variableName = value.line.regex(/^[A-Za-z_]\w{0,127}$/, 'Must be the name of an environment variable.');

const endpoint = value.checked(access.downloadUrl, (url) =>
  url.startsWith('https://') ? undefined : 'Must start with https://.',
);

export function isListenAddress(text: string): boolean {
  return /^([\w.-]+|\[[\da-f:]+\]):[1-9]\d{0,4}$/i.test(text) && URL.canParse(`https://${text}`);
}

const listenAddress = value.line.refine(
  isListenAddress,
  'Must be an address and a port, such as 0.0.0.0:7443.',
);

export const agentSchema = z.strictObject({
  enabled: value.boolean.default(true),
  externally_managed: value.boolean.default(false),
  endpoint: endpoint.optional(),
  listen: listenAddress.optional(),
  image: value.image.optional(),
  agent_env: z.record(variableName, referable(value.flagValue)).default(() => ({})),
  labels: z.array(labelSchema).default(() => []),
  timeout: duration(1, 7200, '1s to 2h').default('10m'),
  heartbeat_interval: duration(1, 600, '1s to 10m').default('60s'),
});
export type AgentSpec = z.output<typeof agentSchema>;

function pem(label: string, what: string): z.ZodString {
  return z
    .string()
    .regex(
      new RegExp(`-----BEGIN [A-Z ]*${label}-----\\r?\\n`),
      `Must be ${what} in PEM, not base64. For a file, write {file: PATH}.`,
    );
}

const proxyUrl = value.line.refine(
  (text) => /^(https?|socks5h?):\/\/\S+$/.test(text) && URL.canParse(text),
  'Must be a URL that starts with http://, https:// or socks5://.',
);

const exec = z.strictObject({
  api_version: value.line,
  command: value.line,
  args: z.array(verbatim(z.string())).default(() => []),
  env: z.record(variableName, referable(z.string())).default(() => ({})),
});

/** What only the CLI can resolve. The server refuses these. */
const localFields = {
  config_path: value.line.optional(),
  config_paths: z.array(verbatim(value.line)).optional(),
  config_context: value.line.optional(),
  config_context_auth_info: value.line.optional(),
  config_context_cluster: value.line.optional(),
  exec: exec.optional(),
};
export const LOCAL_CONNECTION_FIELDS = Object.keys(localFields) as (keyof typeof localFields)[];

export const connectionSchema = z.strictObject({
  host: value.line.optional(),
  insecure: value.boolean.optional(),
  tls_server_name: value.host.optional(),
  cluster_ca_certificate: referable(access.certificates).optional(),
  proxy_url: secret(proxyUrl).optional(),
  token: secret(value.line).optional(),
  username: value.line.optional(),
  password: secret(value.password).optional(),
  client_certificate: referable(pem('CERTIFICATE', 'a certificate')).optional(),
  client_key: secret(pem('PRIVATE KEY', 'a private key')).optional(),
  ...localFields,
});
export type ConnectionSpec = z.output<typeof connectionSchema>;
