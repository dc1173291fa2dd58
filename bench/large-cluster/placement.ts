// Where the steps of a measured run execute.

import pLimit from 'p-limit';
import { type Handler, present } from '../../functions/runtime/services.ts';
import { MEMORY_MEBIBYTES } from '../../infra/aws/lambda/environment.ts';
import { STEP_HANDLERS } from '../../workflows/workflows.ts';
import { Child } from '../simulation/child.ts';
import type { BenchHome } from '../simulation/home.ts';
import { Meter, type Usage } from './meter.ts';
import type { StepCommands } from './step-process.ts';

export interface Placement {
  /** What was used during `work`, by each call of a step or else by the whole process. */
  measure(work: () => Promise<void>): Promise<[name: string, Usage][]>;
  close(): Promise<void>;
}

export function embedded({ runtime }: BenchHome): Placement {
  const meter = new Meter(runtime.services);
  return {
    async measure(work) {
      meter.start();
      await work();
      return [['engine', meter.stop()]];
    },
    close: async () => {},
  };
}

/** Every home of this process has its steps called one at a time, or a few, until the result is called. */
export function takeTurns(
  handlerOf = (step: string): Handler => present(STEP_HANDLERS[step], step),
  atOnce = 1,
): () => void {
  const originals = { ...STEP_HANDLERS };
  const inTurn = pLimit(atOnce);
  for (const step of Object.keys(originals)) {
    const handler = handlerOf(step);
    STEP_HANDLERS[step] = (event, services) => inTurn(handler, event, services);
  }
  return () => void Object.assign(STEP_HANDLERS, originals);
}

/** As Lambda divides a function's memory. V8 sizes its heap by these, and otherwise by this machine's memory. */
const YOUNG_MEBIBYTES = Math.floor(MEMORY_MEBIBYTES / 10);
const LAMBDA_HEAP = [
  `--max-semi-space-size=${Math.floor(YOUNG_MEBIBYTES / 2)}`,
  `--max-old-space-size=${MEMORY_MEBIBYTES - YOUNG_MEBIBYTES}`,
];

/** The steps run in a child. */
export async function apart({ paths }: BenchHome): Promise<Placement> {
  const child = new Child<StepCommands>(
    `import '${new URL('step-process.mjs', import.meta.url)}';`,
    LAMBDA_HEAP,
  );
  await child.call('open', paths);
  const restore = takeTurns((step) => (event) => child.call('invoke', step, event));
  return {
    async measure(work) {
      await work();
      return child.call('takeUsage');
    },
    close() {
      restore();
      return child.stop();
    },
  };
}
