// Schemas of single values. A message repeats a value only once it is known to be harmless.

import { z } from 'zod';
import { secondsOf } from '../base/duration.ts';
import {
  isIpv4,
  isIpv4Cidr,
  isIpv6,
  isIpv6Cidr,
  isSameRange,
  prefixLength,
  withoutHostBits,
} from './cidr.ts';
import { isPrintable } from './problem.ts';
import {
  DEFAULT_KUBERNETES_VERSION,
  isMinorAlone,
  minorOf,
  NEWEST_MINOR,
  newestPatchOf,
  OLDEST_MINOR,
  rowOf,
} from './version-table.ts';

type Complaint = (value: string) => string | undefined;

/** Adds a rule that returns what is wrong with a value, or nothing. */
export function checked(schema: z.ZodString, complaint: Complaint): z.ZodString {
  return schema.check((context) => {
    const message = complaint(context.value);
    if (message) context.issues.push({ code: 'custom', message, input: context.value });
  });
}

export const ONE_LINE = /^[^\p{Cc}\u2028\u2029]*$/u;
export const NOT_ONE_LINE = 'Must be one line, without tabs or other control characters.';
export const IPV4_ONLY = 'This must be IPv4. Only pods and Services can have IPv6 as well.';

export const line = z.string().trim().regex(ONE_LINE, { error: NOT_ONE_LINE, abort: true });

export const boolean = z.union([z.boolean(), z.stringbool()], 'Must be true or false.');

export function integer(min: number, max: number): z.ZodType<number> {
  const message = `Must be a whole number from ${min} to ${max}.`;
  // A leading zero is octal to some YAML readers and decimal to others.
  const digits = z
    .string()
    .trim()
    .regex(/^(0|-?[1-9]\d*)(\.0+)?$/, message)
    .transform(Number);
  return z.union([z.number(), digits], message).pipe(z.int(message).min(min, message).max(max, message));
}

export const port = integer(1, 65535);

export function oneOf<const T extends readonly [string, ...string[]]>(values: T): z.ZodType<T[number]> {
  const folded = (text: string): string => text.toLowerCase().replace(/[-_ ]/g, '');
  const canonical = (text: string): string => values.find((value) => folded(value) === folded(text)) ?? text;
  const error = ({ input }: { input: unknown }): string =>
    `${typeof input === 'string' && isPrintable(input) ? `"${input}" is not` : 'Must be'} one of: ${values.join(', ')}.`;
  return line.overwrite(canonical).pipe(z.enum(values, { error }));
}

function isDnsName(name: string): boolean {
  return (
    name.length <= 253 && name.split('.').every((part) => /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/.test(part))
  );
}

export function dnsNameComplaint(name: string, maxLength: number): string | undefined {
  if (name.length > maxLength) return `Must be at most ${maxLength} characters long.`;
  if (isDnsName(name)) return undefined;
  const rule = 'Use only a-z, 0-9, "-" and ".", with a letter or digit at each end';
  const bad = /[^a-z0-9.-]/.exec(name)?.[0];
  const repaired = name.replace(/[_ ]+/g, '-');
  if (bad && isDnsName(repaired)) return `"${name}" cannot contain "${bad}". ${rule}, such as "${repaired}".`;
  return `${rule}.`;
}

/** The name is also the value of the `kubernetes.io/hostname` label, which holds 63 characters. */
export const nodeNameComplaint: Complaint = (name) => dnsNameComplaint(name, 63);
export const nodeName = checked(line.toLowerCase(), nodeNameComplaint);

export const clusterName = checked(line.toLowerCase(), (name) =>
  /^[a-z0-9][a-z0-9.-]{0,62}$/.test(name) ? undefined : dnsNameComplaint(name, 63),
);

export const domain = checked(
  line.toLowerCase().overwrite((name) => name.replace(/\.$/, '')),
  (name) => dnsNameComplaint(name, 253),
);

function hostComplaint(host: string): string | undefined {
  if (isIpv4(host) || isIpv6(host)) return undefined;
  if (/^[\d.]+$/.test(host)) return 'An IPv4 address is four numbers from 0 to 255, without leading zeros.';
  if (isDnsName(host.toLowerCase().replaceAll('_', 'x').replace(/\.$/, ''))) return undefined;
  return 'Must be an IP address or a host name alone, without a user, port, scheme or prefix length.';
}

export const host = checked(line, hostComplaint);
export const internalHost = checked(line, (text) => (isIpv6(text) ? IPV4_ONLY : hostComplaint(text)));
export const subjectName = checked(line, (text) => hostComplaint(text.replace(/^\*\.(?=.*[a-z])/i, '')));

export const ipv4 = checked(line, (text) => {
  if (isIpv4(text)) return undefined;
  return isIpv6(text) ? IPV4_ONLY : 'Must be an IPv4 address, such as 10.43.0.10.';
});

export const nameserver = line.refine(
  (text) => isIpv4(text.replace(/:\d{1,5}$/, '')) || isIpv6(text),
  'Must be an IP address, such as 192.0.2.53 or 192.0.2.53:5353.',
);

type Prefixes = [shortest: number, longest: number];

function prefixComplaint(range: string, [shortest, longest]: Prefixes): string | undefined {
  const network = withoutHostBits(range);
  if (!isSameRange(network, range))
    return `${range} has host bits set. The range that holds it is ${network}.`;
  const length = prefixLength(range);
  if (length >= shortest && length <= longest) return undefined;
  return `${range} is too ${length < shortest ? 'large' : 'small'}. Use a prefix from /${shortest} to /${longest}.`;
}

/** An IPv4 range, and for dual stack an IPv6 range after a comma. */
export function cidr(ipv4Prefixes: Prefixes, ipv6Prefixes: Prefixes): z.ZodString {
  return checked(
    line.overwrite((text) => text.replace(/ *, */, ',')),
    (text) => {
      const [first = '', second, third] = text.split(',');
      if (!isIpv4Cidr(first) || third !== undefined || (second !== undefined && !isIpv6Cidr(second)))
        return 'Must be one IPv4 range, such as 10.42.0.0/16. For dual stack, add a comma and an IPv6 range.';
      return prefixComplaint(first, ipv4Prefixes) ?? (second && prefixComplaint(second, ipv6Prefixes));
    },
  );
}

export const anyCidr = line.refine(
  (text) => isIpv4Cidr(text) || isIpv6Cidr(text),
  'Must be a range of addresses, such as 192.0.2.0/24.',
);

export const absolutePath = line
  .overwrite((text) => text.replace(/(?<=.)\/+$/, ''))
  .refine(
    (text) => /^\/[\w.@+/-]*$/.test(text) && !/\/(\/|\.\.?(\/|$))/.test(text),
    'Must be an absolute path, made of letters, digits and _ . @ + -.',
  );

export const portRange = line
  .overwrite((text) => text.replaceAll(' ', ''))
  .refine((text) => {
    const [, first, last] = /^([1-9]\d*)-([1-9]\d*)$/.exec(text) ?? [];
    return Number(first) <= Number(last) && Number(last) <= 65535;
  }, 'Must be a range of ports from low to high, such as 30000-32767.');

export const userName = line.regex(
  /^\w[\w.@\\$-]{0,255}(?<!\.)$/,
  'Must be a login name, made of A-Z, a-z, 0-9 and _ . @ \\ -, that does not end in ".".',
);

export const kubernetesVersion = checked(
  line.overwrite((text) => `v${text.replace(/^v/i, '').replace(/-rancher[\d-]*$/, '')}`),
  (version) => {
    if (!/^v\d\.\d{1,3}(\.(0|[1-9]\d{0,2}))?$/.test(version))
      return `Must be a release such as ${DEFAULT_KUBERNETES_VERSION}, or a minor such as "${NEWEST_MINOR}".`;
    if (isMinorAlone(version) && rowOf(version) && !newestPatchOf(version))
      return `This Keelson knows no release of ${minorOf(version)}. Name one, such as ${version}.0.`;
    if (rowOf(version)) return undefined;
    return `Kubernetes ${version} is not supported. Keelson builds ${OLDEST_MINOR} to ${NEWEST_MINOR}.`;
  },
);

export const componentVersion = line
  .overwrite((text) => text.replace(/^v/i, ''))
  .regex(/^\d+\.\d+\.\d+(-[a-z0-9.]+)?$/, 'Must be a full release number, such as 3.5.16.');

export const budget = line
  .overwrite((text) => text.replace(/ %$/, '%'))
  .regex(
    /^([1-9]\d{0,5}|([1-9]\d?|100)%)$/,
    'Must be a number of nodes from 1, or a percentage from 1% to 100%.',
  );

const LABEL_PART = /^[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/;
const LABEL_RULE = 'at most 63 letters, digits, "-", "_" and ".", with a letter or digit at each end';

export const labelKey = line.refine((key) => {
  const slash = key.indexOf('/');
  return LABEL_PART.test(key.slice(slash + 1)) && (slash < 0 || isDnsName(key.slice(0, slash)));
}, `The key must be ${LABEL_RULE}, after an optional lower-case prefix such as example.com/.`);

export const labelValue = line.refine(
  (value) => value === '' || LABEL_PART.test(value),
  `The value must be empty, or ${LABEL_RULE}.`,
);

export const flagName = line
  .overwrite((name) => name.replace(/^-+/, ''))
  .regex(
    /^[A-Za-z0-9][\w.-]{0,99}$/,
    'A flag is written as "name: value", with only its name before the colon.',
  );

// A block scalar ends in a line break that nobody means as part of the value.
const exactLine = z
  .string()
  .overwrite((text) => text.replace(/\n$/, ''))
  .regex(ONE_LINE, { error: NOT_ONE_LINE, abort: true });

export const flagValue = exactLine;
export const password = exactLine;
export const environmentEntry = exactLine.regex(/^[A-Za-z_]\w*=/, 'Must have the form NAME=value.');

export const image = line.regex(
  /^(?=.{1,512}$)([A-Za-z0-9.-]+(:\d+)?\/)?[a-z0-9][a-z0-9._/-]*(:\w[\w.-]*)?(@sha256:[0-9a-f]{64})?$/,
  'Must be an image reference, such as registry.example.com/pause:3.10.',
);

export const digest = line
  .toLowerCase()
  .overwrite((text) => text.replace(/^sha256:/, ''))
  .regex(/^[0-9a-f]{64}$/, 'Must be a SHA-256 digest: 64 hexadecimal digits.');

export const interval = line.refine(
  (text) => secondsOf(text) >= 5 && secondsOf(text) <= 7 * 24 * 60 * 60,
  'Must be a duration from 5s to 7d, such as 15m or 1h30m.',
);
