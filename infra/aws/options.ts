import { z } from 'zod';
import { secretPatternSchema } from '../../shared/contract/stored-secrets.ts';

/** Short enough for a step's name to follow it within the 64 characters of a function's name. */
export const deploymentNameSchema = z
  .string()
  .regex(/^[A-Za-z][A-Za-z0-9-]{0,39}$/, 'It must be a letter, then up to 39 letters, digits or hyphens.');

function id(prefix: string): z.ZodString {
  return z
    .string()
    .regex(new RegExp(`^${prefix}-[0-9a-f]{8,17}$`), `It must be an id such as ${prefix}-0a1b2c3d.`);
}

function arn(service: string, resource: string, what: string): z.ZodOptional<z.ZodString> {
  const pattern = new RegExp(`^arn:[\\w-]+:${service}:[\\w-]*:(\\d{12}|aws):${resource}$`);
  return z.string().regex(pattern, `It must be the ARN of ${what}.`).optional();
}

// `cdk -c` gives only text, and cdk.json gives any JSON.
const flag = z.union([z.boolean(), z.stringbool()]).default(false);

function list(item: z.ZodType<string>): z.ZodType<string[] | undefined> {
  const split = (value: unknown): unknown =>
    typeof value === 'string' ? value.split(',').map((each) => each.trim()) : value;
  return z.preprocess(split, z.array(item).min(1).optional());
}

function pairs(pattern: RegExp, example: string): z.ZodType<string[] | undefined> {
  return list(z.string().regex(pattern, `It must be pairs such as ${example}, separated by commas.`));
}

export function recordOf(given: string[] = []): Record<string, string> {
  return Object.fromEntries(given.map((pair) => pair.split(/=(.*)/, 2)));
}

const fields = {
  stackName: deploymentNameSchema.default('Keelson'),
  vpc: id('vpc').optional(),
  subnets: list(id('subnet')),
  securityGroups: list(id('sg')),
  privateApi: flag,
  apiEndpoint: id('vpce').optional(),
  agentEndpoints: list(id('vpce')),
  publicAgentApi: flag,
  sites: flag,
  alarmTopic: arn('sns', '[\\w-]+', 'an SNS topic'),
  keepAccountLogRole: flag,
  secrets: list(secretPatternSchema),
  key: arn('kms', 'key/[\\w-]+', 'a KMS key, not of an alias'),
  table: z
    .string()
    .regex(/^[\w.-]{3,255}$/, "It must be a table's name.")
    .optional(),
  bucket: z
    .string()
    .regex(/^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$/, "It must be a bucket's name.")
    .optional(),
  permissionsBoundary: arn('iam', 'policy/[\\w+=,.@/-]+', 'a managed policy'),
  tags: pairs(/^(?!aws:)[\p{L}\p{N}_.:/+@ -]{1,128}=[\p{L}\p{N}_.:/=+@ -]{1,256}$/u, 'team=platform'),
  domain: z.hostname('It must be a host name.').toLowerCase().optional(),
  certificate: arn('acm', 'certificate/[\\w-]+', 'a certificate in ACM'),
  webAcl: arn('wafv2', 'regional/webacl/[\\w/-]+', 'a regional web ACL'),
  reservedConcurrency: pairs(/^[\w-]+=[1-9]\d{0,4}$/, 'api=10'),
  machineLogs: flag,
  tracing: flag,
};

export const OPTION_KEYS = Object.keys(fields) as (keyof StackOptions)[];

const optionsSchema = z
  .object(fields)
  .refine(({ vpc, subnets }) => !vpc === !subnets, {
    path: ['subnets'],
    error: 'Give both a VPC and its subnets.',
  })
  .refine(({ vpc, securityGroups }) => vpc || !securityGroups, {
    path: ['securityGroups'],
    error: 'They need a VPC and its subnets.',
  })
  .refine(({ vpc, privateApi, apiEndpoint }) => !privateApi || vpc || apiEndpoint, {
    path: ['privateApi'],
    error: 'It needs a VPC and subnets for a new endpoint, or the id of an endpoint that exists.',
  })
  .refine(({ key, table, bucket }) => (table ? key && bucket : !bucket), {
    path: ['table'],
    error: 'To adopt a state, give its table, its key and its bucket together.',
  })
  .refine(({ domain, certificate }) => !domain === !certificate, {
    path: ['certificate'],
    error: 'Give both a domain and its certificate.',
  })
  .refine(({ domain, privateApi, apiEndpoint }) => !domain || !(privateApi || apiEndpoint), {
    path: ['domain'],
    error: 'A private API cannot have one.',
  });

/** The app's context keys. In kebab-case they are the flags of `keelson deploy`. */
export type StackOptions = z.infer<typeof optionsSchema>;

export function readOptions(
  given: (key: string) => unknown,
  spell: (key: string) => string = (key) => key,
): StackOptions {
  const result = optionsSchema.safeParse(Object.fromEntries(OPTION_KEYS.map((key) => [key, given(key)])));
  if (result.success) return result.data;
  throw new Error(
    result.error.issues.map(({ path, message }) => `${spell(String(path[0]))}: ${message}`).join('\n'),
  );
}

/** Those that differ from the defaults. The stack's `Settings` output has them, for the next deployment. */
export function settingsOf({ stackName, ...options }: StackOptions): Partial<StackOptions> {
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value));
}
