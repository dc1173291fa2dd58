import { setTimeout as sleep } from 'node:timers/promises';
import { secondsOf } from '../../shared/base/duration.ts';
import { type Fault, faultsOf, PermanentError } from '../../shared/base/errors.ts';
import { counted } from '../../shared/contract/counted.ts';
import { whyNotServing } from '../../shared/health/return.ts';
import { TurnedAwayError } from '../../shared/host/jobs.ts';
import { leaveBoot, patchHost } from '../../shared/host/reboot.ts';
import type { KubeClient } from '../../shared/kube/client.ts';
import { cordon, uncordon } from '../../shared/kube/cordon.ts';
import { drain } from '../../shared/kube/drain.ts';
import type { Facts } from '../../shared/model/observation.ts';
import { requireQuorumWithout } from '../../shared/operations/maintenance/quorum.ts';
import { isDrainedToReboot } from '../../shared/plan/drains.ts';
import { DEFAULT_REBOOT_TIMEOUT } from '../../shared/spec/blocks/upkeep.ts';
import type { NodeSpec, Spec } from '../../shared/spec/schema.ts';
import { labelOf } from '../../shared/ssh/connections.ts';
import { LoginRefused } from '../../shared/ssh/failures.ts';
import type { Leg } from './legs.ts';
import { present } from './services.ts';
import type { StepContext } from './step-context.ts';

const PAUSE_MS = 2000;
/** A host turns logins away while it stops and starts, and may ban whoever tries too often. */
const PAUSE_AFTER_REFUSAL_MS = 20_000;

/** Undefined once it serves again. `bootId` is of a boot that it has to have left. */
async function whyNotBack(
  context: StepContext,
  node: NodeSpec,
  renewals: Map<string, string>,
  bootId?: string,
): Promise<string | undefined> {
  const generation = await context.generation();
  const { spec } = generation;
  const [connections, writer] = [context.connections(spec), context.writer(node.hostname_override)];
  if (bootId && (await leaveBoot(await connections.to(node), writer, bootId)) === bootId)
    return 'It has not begun to reboot.';
  const kube = (): Promise<KubeClient> => context.kube();
  return whyNotServing({
    generation,
    node,
    connections,
    writer,
    kube,
    renewals,
    hasRebooted: bootId !== undefined,
  });
}

function comeBack(context: StepContext, spec: Spec, node: NodeSpec): Leg {
  const { reboot_timeout: timeout = DEFAULT_REBOOT_TIMEOUT } = spec.upgrade_strategy;
  return async ({ passage: { bootId, since }, yieldIfDue }) => {
    if (bootId) await context.report('waiting', 'rebooting', node.hostname_override);
    const renewals = new Map<string, string>();
    for (;;) {
      let pauseMs = PAUSE_MS;
      const reason = await whyNotBack(context, node, renewals, bootId).catch((error: unknown) => {
        if (error instanceof TurnedAwayError) throw error;
        if (error instanceof LoginRefused) pauseMs = PAUSE_AFTER_REFUSAL_MS;
        context.redial(node);
        return faultsOf(error)[0]?.cause ?? '';
      });
      if (reason === undefined) return bootId ? 'rebooted' : '';
      if (Date.now() > since + secondsOf(timeout) * 1000) {
        throw new PermanentError({
          host: labelOf(node),
          cause: `It was not back in service within ${timeout}, so no other host was touched. ${reason}`,
          remedy: `Look at its console. Once it is back, run 'keelson reconcile ${context.cluster.name}', and then this again.`,
        });
      }
      yieldIfDue();
      await sleep(pauseMs);
    }
  };
}

/** A patch upgrades the packages first, and goes on to drain and reboot only if they need that. */
export function rebootLegs(
  context: StepContext,
  spec: Spec,
  node: NodeSpec,
  action: 'reboot' | 'patch',
): Leg[] {
  const name = node.hostname_override;
  const begin: Leg = async ({ note }) => {
    const { facts } = await context.seen(node);
    if (action === 'reboot') return note({ bootId: facts.bootId }).then(() => '');
    const session = await context.connections(spec).to(node);
    const manager = present(facts.packageManager, "The host's package manager");
    const { upgraded, bootId } = await patchHost(session, context.writer(name), spec, manager);
    await note({ bootId });
    return `upgraded ${counted(upgraded, 'package')}`;
  };
  const leaveService: Leg = async ({ passage }) => {
    if (!passage.bootId) return 'needs no reboot';
    const kube = await context.kube();
    const isDrained = isDrainedToReboot(spec, node);
    // A drain's time counts from its cordon, and an upgrade may have set one before the packages came.
    const stamp = `${context.run.id}-reboot`;
    if (isDrained) await drain(kube, node, spec.upgrade_strategy.node_drain_input, stamp);
    else await cordon(kube, name, stamp);
    await requireQuorumWithout(context.connections(spec), node).catch(async (error: unknown) => {
      if (error instanceof PermanentError) await uncordon(kube, name);
      throw error;
    });
    return isDrained ? 'drained' : '';
  };
  const serve: Leg = async () => uncordon(await context.kube(), name).then(() => '');
  return [begin, leaveService, comeBack(context, spec, node), serve];
}

export function unpatchableFaults(hosts: { node: NodeSpec; facts: Facts }[]): Fault[] {
  return hosts
    .filter(({ facts }) => !facts.packageManager)
    .map(({ node }) => ({
      host: labelOf(node),
      cause: 'It has none of apt-get, dnf and zypper, so Keelson cannot patch it.',
      remedy: "Patch it in its own way, and then use 'keelson node reboot'.",
    }));
}
