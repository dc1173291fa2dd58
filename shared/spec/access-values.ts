// Schemas of the values that reach hosts, registries and mirrors. Any of them may hold a secret.
import { z } from 'zod';
import { checked, line } from './values.ts';

/** Stands in for a secret that is hidden, or whose reference was not resolved. */
export const MASK = '********';

const KEY_MATERIAL = /PRIVATE KEY|^(LS0tLS1|b3BlbnNzaC1rZXk|MII|MHcCAQ|MC4CAQ)|^\S+ AAAA|[\w+=]{64}/;

export const filePath = checked(z.string().trim(), (text) =>
  KEY_MATERIAL.test(text) || /\p{Cc}/u.test(text) || text.length > 1024
    ? 'Must be the path of a file, but looks like its contents. A key itself goes in ssh_key.'
    : undefined,
);

export function privateKeyComplaint(text: string): string | undefined {
  if (/^(ssh-|ecdsa-|sk-)\S+ AAAA|BEGIN (RSA |SSH2 )?PUBLIC KEY/.test(text)) {
    return 'This is a public key. Give the private key, which is usually the file without ".pub".';
  }
  if (/PRIVATE KEY-----|^PuTTY-User-Key-File/.test(text)) return undefined;
  return 'This is not a private key, which starts with "-----BEGIN". A path goes in ssh_key_path.';
}

export const privateKey = checked(z.string(), (text) =>
  text === MASK ? undefined : privateKeyComplaint(text),
);

export const hostKey = line
  // ssh-keyscan and known_hosts put the host's name first.
  .overwrite((text) => text.replace(/^\S+ (?=(ssh|ecdsa)-\S+ AAAA)/, '').replace(/^(SHA256:\S{43})=$/, '$1'))
  .regex(
    /^(SHA256:[A-Za-z0-9+/]{43}|(ssh-(ed25519|rsa)|ecdsa-sha2-nistp\d{3}) AAAA[A-Za-z0-9+/]{40,}={0,2}( .*)?)$/,
    'Must be a public key line ("ssh-ed25519 AAAA...") or a fingerprint ("SHA256:...").',
  );

export const fingerprint = line.regex(
  /^SHA256:[A-Za-z0-9+/]{43}$/,
  "Must be a fingerprint, as 'ssh-keygen -l' prints it: SHA256:...",
);

export const certificates = checked(z.string(), (text) => {
  if (text.includes('PRIVATE KEY')) return 'Holds a private key. Give certificates only.';
  if (text === MASK || /^-----BEGIN CERTIFICATE-----\r?\n[\w+/=\s]+^-----END CERTIFICATE-----/m.test(text)) {
    return undefined;
  }
  return 'Must be PEM certificates with their line breaks. For a file, write {file: PATH}.';
});

function httpUrlOf(text: string): URL | undefined {
  return /^https?:\/\/[^\s"'`\\/][^\s"`\\]*$/.test(text) && URL.canParse(text) ? new URL(text) : undefined;
}

function withoutTrailingSlashes(text: string): string {
  return text.replace(/(?<!\/)\/+$/, '');
}

export const downloadUrl = checked(line.overwrite(withoutTrailingSlashes), (text) => {
  const url = httpUrlOf(text);
  if (!url) return 'Must be a URL that starts with https:// or http://.';
  if (url.username || url.password) return 'Must not hold a user name or password.';
  return /[?#]/.test(text) ? 'Must not have a query or a fragment.' : undefined;
});

export const proxyUrl = line.refine(
  (text) => text === MASK || (httpUrlOf(text)?.pathname === '/' && !/[?#]/.test(text)),
  'Must be a URL such as http://proxy.example.com:3128. Percent-encode special characters in a password.',
);

export const noProxyEntry = line.regex(/^[\w.*:/[\]-]+$/, 'Must be one host, domain, address or range.');

export const registryUrl = line
  .overwrite((text) => withoutTrailingSlashes(text.replace(/^https:\/\//, '')))
  .refine(
    (text) =>
      /^(http:\/\/)?[A-Za-z0-9][A-Za-z0-9.-]*(:\d+)?(\/[a-z0-9][a-z0-9._-]*)*$/.test(text) &&
      URL.canParse(`http://${text.replace(/^http:\/\//, '')}`),
    'Must be host[:port][/path], with http:// in front for plain HTTP. Credentials go in user and password.',
  );

export const tlsKey = checked(z.string(), (text) =>
  text === MASK || /^-----BEGIN (RSA |EC )?PRIVATE KEY-----\r?\n[\w+/=\s]+^-----END/m.test(text)
    ? undefined
    : 'Must be a PEM private key, with its line breaks and no passphrase. For a file, write {file: PATH}.',
);

export const sshCertificate = checked(z.string().trim(), (text) =>
  text === MASK ||
  /^(ssh-(ed25519|rsa)|ecdsa-sha2-nistp\d{3})-cert-v01@openssh\.com AAAA\S+( .*)?$/.test(text)
    ? undefined
    : 'Must be an OpenSSH certificate, which is the line in the file that ends in "-cert.pub".',
);
