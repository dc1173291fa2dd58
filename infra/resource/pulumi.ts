// What `keelson/pulumi` exports. The provider behind it is cli/pulumi/provider.ts.
import { CustomResource, type CustomResourceOptions, type Input, type Output, secret } from '@pulumi/pulumi';
import type { ClusterSpec, StoredSecretReference } from './declared-spec.ts';

type Inputs<Value> = Input<
  Value extends (infer Item)[]
    ? Inputs<Item>[]
    : Value extends object
      ? { [Key in keyof Value]: Inputs<Value[Key]> }
      : Value
>;

export interface ClusterArgs {
  /** It cannot be changed. */
  name: Input<string>;
  /** Paths are from the program's folder. */
  spec: Inputs<ClusterSpec<StoredSecretReference | { env: string } | { file: string }>>;
  /** What a change may remove with its data, as `NODE@GENERATION`. A preview that lacks one fails, and names it. */
  confirm?: Input<Input<string>[]>;
}

/** A cluster in the home that the environment names. Deleting it leaves the cluster, unless `retainOnDelete` is false. */
export class Cluster extends CustomResource {
  declare readonly name: Output<string>;
  declare readonly clusterId: Output<string>;
  declare readonly generation: Output<number>;
  /** An administrator's, as a secret. Absent for a linked cluster, and for a caller who may not have one. */
  declare readonly kubeconfig: Output<string | undefined>;

  constructor(
    resourceName: string,
    { name, spec, confirm }: ClusterArgs,
    options: CustomResourceOptions = {},
  ) {
    const outputs = { clusterId: undefined, generation: undefined, kubeconfig: undefined };
    super(
      'keelson:index:Cluster',
      resourceName,
      // The whole spec is a secret, since any key in it may have been given as plain text.
      { name, spec: secret(spec), confirm, ...outputs },
      {
        ...options,
        retainOnDelete: options.retainOnDelete ?? true,
        additionalSecretOutputs: ['kubeconfig', ...(options.additionalSecretOutputs ?? [])],
      },
    );
  }
}
