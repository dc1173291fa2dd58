import { PermanentError } from '../../../shared/base/errors.ts';
import type { Change, Phase } from '../../../shared/contract/plan.ts';
import { type Artifact, artifactsOf } from '../../../shared/host/artifacts.ts';
import { hasFirewall } from '../../../shared/host/components/firewall.ts';
import { hostChanges } from '../../../shared/host/drift.ts';
import { runFenced, runJob } from '../../../shared/host/jobs.ts';
import { phaseScript } from '../../../shared/host/provision.ts';
import { renderHost } from '../../../shared/host/render.ts';
import { handoverPreamble } from '../../../shared/host/rke/handover.ts';
import type { Facts } from '../../../shared/model/observation.ts';
import { asJoiner } from '../../../shared/plan/etcd/membership.ts';
import { membersToJoin } from '../../../shared/plan/etcd/survey.ts';
import { interrupts } from '../../../shared/plan/gates.ts';
import { whileStopped } from '../../../shared/plan/restore.ts';
import type { NodeSpec, Spec } from '../../../shared/spec/schema.ts';
import type { Session } from '../../../shared/ssh/session.ts';
import type { Step, StepDefinition } from '../../runtime/definition.ts';
import { betweenGates } from '../../runtime/gates.ts';
import { inLegs, type Leg } from '../../runtime/legs.ts';
import { hostStep, tasksFor } from '../../runtime/step.ts';
import type { StepContext } from '../../runtime/step-context.ts';
import { withBundle } from './send-bundle.ts';

export interface Provisioned {
  /** Whether the host had a kubelet before this run. */
  wasNode: boolean;
  changes: Change[];
  /** What the host's script printed. */
  output: string;
}

interface Hooks {
  before?(context: StepContext, node: NodeSpec, due: { changes: Change[]; facts: Facts }): Promise<void>;
  /** More work on the host, which follows within the same gates. */
  legs?(context: StepContext, spec: Spec, node: NodeSpec): Promise<Leg[]>;
  /** Runs once the host's script has succeeded. */
  after?(context: StepContext, node: NodeSpec, result: Provisioned): Promise<void>;
}

const PAST_TENSE = {
  install: 'installed',
  start: 'started',
  restart: 'restarted',
  update: 'updated',
  remove: 'removed',
  stop: 'stopped',
};

async function deferredOn(context: StepContext, name: string): Promise<string[]> {
  const { deferred = [] } = context.run.scheduled ? await context.plan() : {};
  return deferred.filter(({ host }) => host === name).map(({ subject }) => subject);
}

async function appliedPrograms(context: StepContext, node: NodeSpec, facts: Facts): Promise<Artifact[]> {
  const applied = await context.state.generation(context.cluster.appliedGeneration);
  return applied ? artifactsOf(node, applied.release, facts) : [];
}

async function applyPhase(context: StepContext, phase: Phase, node: NodeSpec, hooks: Hooks): Promise<string> {
  const { cluster, state } = context;
  const name = node.hostname_override;
  const [generation, keys, certificates, seen] = await Promise.all([
    context.generation(),
    context.keys(),
    state.certificates(name),
    context.seen(node),
  ]);
  const deferred = await deferredOn(context, name);
  const mayJoin = phase === 'etcd' && generation.etcd?.joiners.includes(name);
  const joinThrough = mayJoin ? await membersToJoin(state, name) : undefined;
  const found = context.isRestore ? whileStopped(seen.facts) : seen.facts;
  const facts = joinThrough ? asJoiner(found) : found;
  const applied =
    phase === 'prepare' && hasFirewall(facts) ? await state.generation(cluster.appliedGeneration) : undefined;
  const rendering = renderHost({
    ...generation,
    clusterId: cluster.id,
    node,
    facts,
    keys,
    certificates,
    joinThrough,
    applied: applied?.spec,
  });
  const changes = hostChanges(rendering, generation.digests, facts).filter(
    (change) => change.phase === phase && !deferred.includes(change.subject),
  );

  const session = (): Promise<Session> => context.connections(generation.spec).to(node);
  if (phase === 'prepare' && changes.length === 0) {
    await runFenced(await session(), context.writer(name));
    return 'already prepared';
  }

  const downloads = changes.some(({ subject }) => subject === 'programs');
  const job = {
    name: phase,
    script: phaseScript(phase, generation, rendering, facts, {
      deferred,
      rollsBack: (!context.run.repair || context.run.operation === 'rotate') && !joinThrough && !facts.rke,
      preamble: handoverPreamble(phase, generation.spec, node, facts),
      previousPrograms: downloads ? await appliedPrograms(context, node, facts) : undefined,
    }),
    claim: phase === 'prepare' ? { keysId: keys.id, clusterName: cluster.name } : undefined,
  };
  await hooks.before?.(context, node, { changes, facts });
  const output = changes.length > 0 ? await runJob(await session(), context.writer(name), job) : '';
  await hooks.after?.(context, node, {
    wasNode: 'kubelet' in facts.units || facts.rke !== undefined,
    changes,
    output,
  });

  if (changes.length === 0) return 'updated its Node object';
  return Object.entries(PAST_TENSE)
    .flatMap(([action, done]) => {
      const subjects = changes.filter((change) => change.action === action).map((change) => change.subject);
      return subjects.length > 0 ? `${done} ${subjects.join(', ')}` : [];
    })
    .join('; ');
}

async function isGated(context: StepContext, spec: Spec, phase: Phase, name: string): Promise<boolean> {
  if (!spec.upgrade_strategy.gates) return false;
  const { gated = [], hosts, evictions = [] } = await context.plan();
  const changes = hosts.find((host) => host.name === name)?.changes ?? [];
  const isEvicted = phase === 'node' && evictions.some(({ node }) => node === name);
  return (
    gated.includes(name) &&
    (isEvicted || changes.some((change) => change.phase === phase && interrupts(change)))
  );
}

/** Brings one phase of one host to the stored generation, and says what it did. */
export async function provision(
  context: StepContext,
  phase: Phase,
  node: NodeSpec,
  hooks: Hooks = {},
): Promise<string> {
  const name = node.hostname_override;
  const generation = await context.generation();
  const { spec } = generation;
  const apply = (): Promise<string> => applyPhase(context, phase, node, hooks);
  if (phase === 'prepare') {
    const legs = await withBundle(context, generation, node, apply);
    return legs.length > 1 ? inLegs(context, name, phase, legs) : apply();
  }
  const work = [apply, ...((await hooks.legs?.(context, spec, node)) ?? [])];
  const isLong = work.length > 1 || (await isGated(context, spec, phase, name));
  return isLong ? inLegs(context, name, phase, betweenGates(context, spec, name, work)) : apply();
}

/** A step that brings one phase of each host in its batch to the stored generation. */
export function provisionStep(definition: StepDefinition, phase: Phase, hooks?: Hooks): Step {
  return hostStep(definition, async (context, batch) => {
    const { spec } = await context.generation();
    return tasksFor(batch, spec.nodes, (node, name) =>
      provision(context, phase, node, hooks).catch(async (error: unknown) => {
        if (error instanceof PermanentError) {
          const message = context.redact(error.faults[0]?.cause.split('\n')[0] ?? '');
          await context.state.updateNode(name, { state: 'Failed', message });
        }
        throw error;
      }),
    );
  });
}
