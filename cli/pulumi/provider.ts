// The plugin that Pulumi's engine runs for a `keelson/pulumi` Cluster. It finds its home as the commands do.
import { randomUUID } from 'node:crypto';
import { type provider, runtime } from '@pulumi/pulumi';
import { z } from 'zod';
import {
  declare,
  ended,
  mayBeBooting,
  planIn,
  refuseUnconfirmed,
  requireSuccess,
} from '../../infra/resource/declare.ts';
import { refuseOneOffs } from '../../infra/resource/declared-spec.ts';
import manifest from '../../package.json' with { type: 'json' };
import { ApiError, type KeelsonClient } from '../../shared/contract/client.ts';
import type { Plan } from '../../shared/contract/plan.ts';
import { isEmpty } from '../../shared/contract/plan-text.ts';
import { unlessMissing } from '../../shared/contract/transport.ts';
import { clusterNameSchema, type Spec } from '../../shared/spec/schema.ts';
import { formatPlan } from '../apply/format-plan.ts';
import { connect } from '../connect.ts';
import { loadSpecText } from '../spec/spec-file.ts';
import { tell } from '../terminal/output.ts';

const inputsSchema = z.object({
  name: clusterNameSchema,
  spec: z.record(z.string(), z.unknown()),
  confirm: z.array(z.string()).default([]),
});
const stateSchema = z.object({ clusterId: z.string().optional() });

interface Wanted {
  name: string;
  spec: Spec;
  confirm: string[];
}

function asSecret(value: string): object {
  return { [runtime.specialSigKey]: runtime.specialSecretSig, value };
}

/** Undefined in a preview that does not know all its inputs yet. */
async function wantedBy(inputs: unknown): Promise<Wanted | undefined> {
  const text = JSON.stringify(inputs);
  if (text.includes(runtime.unknownValue)) return undefined;
  const {
    name,
    spec: document,
    confirm,
  } = inputsSchema.parse(JSON.parse(text, (_, value) => runtime.unwrapRpcSecret(value)));
  refuseOneOffs(document);
  const { ok, spec, problems } = await loadSpecText(JSON.stringify(document), process.cwd());
  if (ok && spec) return { name, spec, confirm };
  const errors = problems.filter(({ severity }) => severity === 'error');
  throw new Error(
    ['The spec is not valid:', ...errors.map(({ path, message }) => `${path}: ${message}`)].join('\n  '),
  );
}

/** Undefined while a host does not answer, since it may just have been made. */
async function showPlan(client: KeelsonClient, { name, spec }: Wanted): Promise<Plan | undefined> {
  const execution = await ended(client, await client.plan(name, spec));
  if (await mayBeBooting(client, execution))
    return void tell(`There is no plan for ${name} yet. ${execution.failure?.message}`);
  const plan = planIn(execution);
  if (!isEmpty(plan)) tell(formatPlan(plan));
  return plan;
}

/** The environment chooses the home, and so may lead to another than last time. */
async function requireSameCluster(client: KeelsonClient, name: string, state: unknown): Promise<void> {
  const { clusterId } = stateSchema.parse(state);
  if ((await client.status(name).catch(unlessMissing))?.id === clusterId) return;
  throw new Error(
    `This home does not have the cluster "${name}" that the stack knows. Check KEELSON_URL and KEELSON_HOME. If the cluster is gone, use 'pulumi state delete'.`,
  );
}

async function stateOf(client: KeelsonClient, name: string): Promise<object> {
  const { id, generation, appliedGeneration, linked } = await client.status(name);
  const isIssued = !linked && appliedGeneration > 0;
  const outputs = isIssued
    ? await client.outputs(name).catch((error: unknown) => {
        if (!(error instanceof ApiError && error.status === 403)) throw error;
      })
    : undefined;
  return {
    name,
    clusterId: id,
    generation,
    ...(outputs && { kubeconfig: asSecret(outputs.kubeConfigYaml) }),
  };
}

async function apply(client: KeelsonClient, wanted: Wanted): Promise<object> {
  requireSuccess(await ended(client, await declare(client, { ...wanted, key: randomUUID() })));
  return stateOf(client, wanted.name);
}

async function known(inputs: unknown): Promise<Wanted> {
  const wanted = await wantedBy(inputs);
  if (!wanted) throw new Error('Pulumi asked for a change whose inputs it does not know.');
  return wanted;
}

export const clusterProvider: provider.Provider = {
  version: manifest.version,

  /** Pulumi asks for no difference of a new resource, so its plan is shown here. */
  async check(_urn, olds, news) {
    const wanted = await wantedBy(news);
    if (wanted && Object.keys(olds).length === 0) await showPlan(await connect({ dials: true }), wanted);
    return { inputs: news };
  },

  /** By the hosts as they are, so drift counts too. */
  async diff(name, _urn, state, news) {
    const wanted = await wantedBy(news);
    const stables = ['name', 'clusterId'];
    if (!wanted) return { changes: true, stables };
    if (wanted.name !== name) throw new Error(`A cluster cannot be renamed. This one is "${name}".`);
    const client = await connect({ dials: true });
    await requireSameCluster(client, name, state);
    const plan = await showPlan(client, wanted);
    if (plan) refuseUnconfirmed(plan, wanted.confirm);
    return { changes: !plan || !isEmpty(plan), stables };
  },

  async create(_urn, inputs) {
    const wanted = await known(inputs);
    const client = await connect({ resumes: wanted.name });
    // One that was never built whole is what an earlier try left.
    if ((await client.status(wanted.name).catch(unlessMissing))?.appliedGeneration)
      throw new Error(
        `The home has a cluster "${wanted.name}" already. To take it over, give the option import: "${wanted.name}".`,
      );
    return { id: wanted.name, outs: await apply(client, wanted) };
  },

  async read(name, _urn, state) {
    const client = await connect();
    const isImport = stateSchema.parse(state ?? {}).clusterId === undefined;
    if (!isImport) await requireSameCluster(client, name, state);
    // The home shows no spec with its secrets. An import is held to the program's by `diff`.
    return { id: name, props: await stateOf(client, name), inputs: isImport ? { name } : undefined };
  },

  async update(name, _urn, state, news) {
    const client = await connect({ resumes: name });
    await requireSameCluster(client, name, state);
    return { outs: await apply(client, await known(news)) };
  },

  async delete(name, _urn, state) {
    const client = await connect({ resumes: name });
    await requireSameCluster(client, name, state);
    requireSuccess(await ended(client, await client.destroy(name)));
  },
};
