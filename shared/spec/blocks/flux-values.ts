// Schemas of the single values in Flux's part of the spec.

import { z } from 'zod';
import { secondsOf } from '../../base/duration.ts';
import { MASK } from '../access-values.ts';
import { checked, dnsNameComplaint, integer, line } from '../values.ts';

/** Names become the values of labels, which hold 63 characters. */
export const MAX_NAME_LENGTH = 63;
const MAX_RELEASE_NAME_LENGTH = 53;
const MAX_WAIT_SECONDS = 3600;

export const name = checked(line, (text) => dnsNameComplaint(text, MAX_NAME_LENGTH));
export const releaseName = checked(line, (text) => dnsNameComplaint(text, MAX_RELEASE_NAME_LENGTH));
export const objectName = checked(line, (text) => dnsNameComplaint(text, 253));
export const namespace = line.regex(
  /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/,
  'Must be at most 63 of a-z, 0-9 and "-", with a letter or digit at each end.',
);

export const seconds = integer(1, 366 * 24 * 3600);

/** Azure writes `PT5M`, and the rest of the spec `5m`. NaN for anything else. */
export function secondsOfWait(duration: string): number {
  return secondsOf(/^PT(\d+H)?(\d+M)?(\d+S)?$/.test(duration) ? duration.slice(2).toLowerCase() : duration);
}

export const waitDuration = line.refine(
  (text) => secondsOfWait(text) >= 1 && secondsOfWait(text) <= MAX_WAIT_SECONDS,
  'Must be a duration from 1s to 1h, such as 5m or PT5M.',
);

/** A map would drop this key without a word. */
function mapKey(pattern: RegExp, message: string): z.ZodString {
  return line.refine((key) => pattern.test(key) && key !== '__proto__', message);
}

export const variableName = mapKey(
  /^[A-Za-z_]\w*$/,
  'A variable has letters, digits and "_", and no digit first.',
);
export const secretKey = mapKey(
  /^(?!\.\.|\.$)[\w.-]{1,253}$/,
  'A key has only letters, digits, "-", "_" and ".".',
);
export const settingKey = mapKey(/^.{1,512}$/, 'A key has 1 to 512 characters.');

export const sourcePath = line.refine(
  (path) => !path.split('/').includes('..'),
  'Must be a path inside the source, without "..".',
);

export function isBase64(text: string): boolean {
  const packed = text.replace(/\s/g, '');
  return packed.length % 4 === 0 && /^[A-Za-z0-9+/]*={0,2}$/.test(packed);
}

/** For what has spaces or dashes when it is plain, so that Azure's base64 cannot be mistaken for it. */
export function plainOrDecoded(text: string): string {
  const isEncoded = !/ /.test(text.trim()) && isBase64(text);
  return isEncoded ? Buffer.from(text, 'base64').toString() : text;
}

export const base64 = z.string().refine(isBase64, 'Must be in base64, as in Azure.');

function document(pattern: RegExp, what: string): z.ZodString {
  return z
    .string()
    .refine(
      (text) => text === MASK || pattern.test(plainOrDecoded(text)),
      `Must be ${what}, as it is or in base64. For a file, write {file: PATH}.`,
    );
}

export const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY-----\r?\n/;

export const privateKey = document(PRIVATE_KEY, 'a private key in PEM');
export const certificates = document(/-----BEGIN CERTIFICATE-----\r?\n/, 'a certificate in PEM').refine(
  (text) => !PRIVATE_KEY.test(plainOrDecoded(text)),
  'Holds a private key. Give certificates only.',
);
export const publicKey = document(
  /-----BEGIN PUBLIC KEY-----|-----BEGIN CERTIFICATE-----|^\s*\{/,
  'a public key, a certificate or a trust policy',
);
export const knownHosts = document(/^\S+ (\S+ )?(ssh|ecdsa|sk)-\S+ AAAA/m, 'what ssh-keyscan prints');
export const certificateWithKey = z
  .string()
  .refine(
    (text) => PRIVATE_KEY.test(text) || isBase64(text),
    'Must be a certificate with its key: PEM, or base64.',
  );

const SCP_FORM = /^([\w.-]+@[\w.-]+):(?!\/\/)(\S+)$/;

/** Flux takes no `git@host:path`. */
export function gitUrlOf(text: string): string {
  return text.replace(
    SCP_FORM,
    (_, host: string, path: string) => `ssh://${host}/${path.replace(/^\//, '')}`,
  );
}

export function isSshUrl(text: string): boolean {
  return gitUrlOf(text).startsWith('ssh://');
}

function urlComplaint(text: string, schemes: string[], example: string): string | undefined {
  const url = /^[a-z]+:\/\/[^\s/]\S*$/.test(text) && URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !schemes.includes(url.protocol.slice(0, -1))) {
    return `Must be a URL that starts with ${schemes.map((scheme) => `${scheme}://`).join(' or ')}, such as ${example}.`;
  }
  // A token is often given as the user, and a URL is shown in plans and statuses.
  if (url.password || (url.username && url.protocol !== 'ssh:')) {
    return 'Must not hold a user name or password, which have fields of their own.';
  }
  return /[?#]/.test(text) ? 'Must not have a query or a fragment.' : undefined;
}

function url(schemes: string[], example: string): z.ZodString {
  return checked(line, (text) => urlComplaint(text, schemes, example));
}

export const gitUrl = checked(line, (text) =>
  urlComplaint(gitUrlOf(text), ['https', 'http', 'ssh'], 'https://git.example.com/apps.git'),
);
export const blobUrl = url(['https', 'http'], 'https://account.blob.core.windows.net');
export const chartRepositoryUrl = url(['https', 'http', 'oci'], 'https://charts.example.com');

export const ociUrl = checked(url(['oci'], 'oci://registry.example.com/apps'), (text) =>
  /^oci:\/\/[^/]+\/.*[:@]/.test(text) ? 'Give the tag or digest in repository_ref.' : undefined,
);

export const bucketUrl = checked(line, (text) => {
  const whole = text.includes('://') ? text : `https://${text}`;
  return (
    urlComplaint(whole, ['https', 'http'], 'https://s3.example.com') ??
    (new URL(whole).pathname === '/' ? undefined : 'Must have no path. The bucket goes in bucket_name.')
  );
});

export const chartVersion = line.regex(
  /^v?\d+\.\d+\.\d+(-[\dA-Za-z.-]+)?(\+[\dA-Za-z.-]+)?$/,
  'Must be a full version, such as 1.4.2. To follow the releases of 1.x, set "major_version: 1" instead.',
);
