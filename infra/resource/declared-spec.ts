import type { SpecFields } from '../../shared/spec/schema.ts';

/** A secret that a home on AWS reads, from Secrets Manager or from Parameter Store. */
export type StoredSecretReference = { secrets_manager: string } | { ssm: string };

type Loose<Value, Reference> = Value extends string
  ? string extends Value
    ? string | number | boolean | Reference
    : Value
  : Value extends (infer Item)[]
    ? Loose<Item, Reference>[]
    : Value extends object
      ? { [Key in keyof Value]?: Loose<Value[Key], Reference> }
      : Value;

/** They ask for something to be done once, which a resource that is applied again and again cannot promise. */
export const ONE_OFF_FIELDS = ['restore', 'rotate_certificates', 'rotate_encryption_key', 'dind'] as const;

/** A `cluster.yml` as a program writes it. */
export type ClusterSpec<Reference = StoredSecretReference> = Loose<
  Omit<SpecFields, (typeof ONE_OFF_FIELDS)[number] | 'fleet' | 'inline_fields' | 'secret_fields'>,
  Reference
>;

export function refuseOneOffs(spec: object): void {
  const field = ONE_OFF_FIELDS.find((each) => Reflect.get(spec, each));
  if (field) throw new Error(`${field}: A resource does not take this. Use the command for it.`);
}
