import { setTimeout as sleep } from 'node:timers/promises';
import { secondsOf } from '../../shared/base/duration.ts';
import { describeFault, faultsOf, PermanentError } from '../../shared/base/errors.ts';
import { askGate, type Objection, type Occasion, removeJob } from '../../shared/kube/gates.ts';
import type { Gate } from '../../shared/spec/blocks/upkeep.ts';
import type { Spec } from '../../shared/spec/schema.ts';
import type { Journey, Leg } from './legs.ts';
import type { StepContext } from './step-context.ts';

const PAUSE_MS = 1000;
const PAUSE_AFTER_FAILURE_MS = 10_000;

async function objectionOf(
  context: StepContext,
  gate: Gate,
  occasion: Occasion,
): Promise<Objection | undefined> {
  try {
    return await askGate(await context.kube(), gate, occasion);
  } catch (error) {
    // The API server may be what has just restarted.
    context.redial();
    return {
      reason: faultsOf(error)
        .map(({ host, cause }) => describeFault({ host, cause }))
        .join(' '),
    };
  }
}

function failure({ name, timeout }: Gate, { node, moment }: Occasion, reason: string): PermanentError {
  const standing =
    moment === 'before' ? 'The node was not interrupted' : 'The node is back, and the change went no further';
  return new PermanentError({
    host: node,
    cause: `The gate "${name}" did not pass within ${timeout}. ${standing}. ${reason}`,
    remedy: 'Mend what it checks, or change upgrade_strategy.gates, and run the command again.',
  });
}

async function awaitGates(
  context: StepContext,
  gates: Gate[],
  occasion: Occasion,
  journey: Journey,
): Promise<void> {
  const said = new Set<string>();
  for (;;) {
    const answers = await Promise.all(
      gates.map(async (gate) => ({ gate, ...(await objectionOf(context, gate, occasion)) })),
    );
    if (answers.every(({ reason }) => reason === undefined)) return;
    for (const { gate, reason: text, hasFailed } of answers) {
      if (text === undefined) continue;
      const { objections, since } = journey.passage;
      const reason = context.redact(text);
      if (hasFailed) await journey.note({ objections: { ...objections, [gate.name]: reason } });
      // What the last whole try printed says more than that the next is under way.
      if (Date.now() > since + secondsOf(gate.timeout) * 1000)
        throw failure(
          gate,
          occasion,
          hasFailed ? reason : (new Map(Object.entries(objections ?? {})).get(gate.name) ?? reason),
        );
      const line = `The gate "${gate.name}": ${reason}`;
      if (!said.has(line)) await context.report('waiting', line, occasion.node);
      said.add(line);
    }
    journey.yieldIfDue();
    await sleep(answers.some(({ hasFailed }) => hasFailed) ? PAUSE_AFTER_FAILURE_MS : PAUSE_MS);
  }
}

/** None if the spec has no gate. */
export function gateLegs(context: StepContext, spec: Spec, node: string, moment: Occasion['moment']): Leg[] {
  const { gates = [] } = spec.upgrade_strategy;
  const pass: Leg = async (journey) => {
    const occasion = { node, moment, key: journey.passage.key };
    const tidy = async (): Promise<unknown> => {
      const kube = await context.kube();
      return Promise.all(gates.map((gate) => removeJob(kube, gate, occasion)));
    };
    await awaitGates(context, gates, occasion, journey).catch(async (error: unknown) => {
      if (error instanceof PermanentError) await tidy().catch(faultsOf);
      throw error;
    });
    await tidy();
    return moment === 'after' ? 'passed its gates' : '';
  };
  return gates.length > 0 ? [pass] : [];
}

export function betweenGates(context: StepContext, spec: Spec, node: string, legs: Leg[]): Leg[] {
  return [...gateLegs(context, spec, node, 'before'), ...legs, ...gateLegs(context, spec, node, 'after')];
}
