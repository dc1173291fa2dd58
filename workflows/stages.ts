// The words that workflows are written in. A workflow is data, from which infra/machines.ts makes a state machine.

import type { Step } from '../functions/runtime/definition.ts';
import type { PartName } from '../shared/contract/plan.ts';
import type { Batch } from '../shared/plan/batches.ts';

/** Where a state finds a value that an earlier step returned. */
export interface Path<Value> {
  jsonPath: string;
  /** Never set. It is what lets the compiler check a path's use. */
  value?: Value;
}

export function at<Output extends object, Field extends keyof Output & string>(
  step: Step<Output>,
  field: Field,
): Path<Output[Field]> {
  return { jsonPath: `${step.output ?? '$.last'}.${field}` };
}

export interface Call extends Partial<Pick<Step, 'title' | 'output' | 'passes'>> {
  kind: 'call';
  step: Step;
  /** What else it is given. */
  constants?: Record<string, boolean>;
}

export interface Question {
  question: string;
  flag: Path<boolean>;
}

export type Stage =
  | Step
  | Call
  | Stage[]
  | { kind: 'atBest'; step: Step }
  | { kind: 'eachHost'; title: string; step: Step; batches: Path<Batch[]> }
  | { kind: 'eachBatchOfClusters'; title: string; step: Step; batches: Path<string[][]> }
  | { kind: 'inWaves'; subject: string; step: Step | Call; waves: Path<Batch[][]> }
  | { kind: 'sideBySide'; title: string; stages: Stage[] }
  | {
      kind: 'independently';
      title: string;
      wanted: Path<Partial<Record<PartName, boolean>>>;
      parts: Partial<Record<PartName, Stage>>;
    }
  | ({ kind: 'onlyIf'; stages: Stage[] } & Question)
  | ({ kind: 'unlessWell'; step: Step<{ isWell: boolean }>; stages: Stage[] } & Question)
  | ({ kind: 'repeat'; step: Step; stages: Stage[] } & Question)
  | { kind: 'inRounds'; step: Step<{ isDue: boolean }>; stages: Stage[] }
  | { kind: 'end'; title: string };

export interface Workflow {
  /** Names the state that holds the stages, after which the run's result is recorded. Absent if it is no cluster's run. */
  title?: string;
  timeoutHours: number;
  stages: Stage[];
}

/** For a step that a workflow has twice, or uses otherwise than others do. */
export function call(step: Step, options: Omit<Call, 'kind' | 'step'>): Call {
  return { kind: 'call', step, ...options };
}

/** The workflow goes on however the step ends, even if its function is killed. */
export function atBest(step: Step): Stage {
  return { kind: 'atBest', step };
}

/** Runs a step for each batch of hosts, side by side. */
export function eachHost(title: string, step: Step, batches: Path<Batch[]>): Stage {
  return { kind: 'eachHost', title, step, batches };
}

/** A batch that fails does not stop the others. Its clusters fall due again by themselves. */
export function eachBatchOfClusters(title: string, step: Step, batches: Path<string[][]>): Stage {
  return { kind: 'eachBatchOfClusters', title, step, batches };
}

/** Runs the waves one after another. A failure stops the rest. */
export function inWaves(subject: string, step: Step | Call, waves: Path<Batch[][]>): Stage {
  return { kind: 'inWaves', subject, step, waves };
}

export function sideBySide(title: string, stages: Stage[]): Stage {
  return { kind: 'sideBySide', title, stages };
}

/** Runs the parts that are wanted, side by side. One that fails stops no other, and Verify is told how each ended. */
export function independently(
  title: string,
  wanted: Path<Partial<Record<PartName, boolean>>>,
  parts: Partial<Record<PartName, Stage>>,
): Stage {
  return { kind: 'independently', title, wanted, parts };
}

export function onlyIf(question: string, flag: Path<boolean>, stages: Stage[]): Stage {
  return { kind: 'onlyIf', question, flag, stages };
}

/** If the flag is true, asks `step` first, and leaves out `stages` if it finds all well. */
export function unlessWell(
  question: string,
  flag: Path<boolean>,
  step: Step<{ isWell: boolean }>,
  stages: Stage[],
): Stage {
  return { kind: 'unlessWell', question, flag, step, stages };
}

/** Runs `step`, and then `stages` and `step` again for as long as the flag is true. */
export function repeat(step: Step, question: string, flag: Path<boolean>, stages: Stage[]): Stage {
  return { kind: 'repeat', step, question, flag, stages };
}

/** Calls a step, which is given its own last answer, and runs `stages` each time that it asks for another round. */
export function inRounds(step: Step<{ isDue: boolean }>, stages: Stage[]): Stage {
  return { kind: 'inRounds', step, stages };
}

/** For after a last `onlyIf`, which needs somewhere to go when its flag is false. */
export function end(title: string): Stage {
  return { kind: 'end', title };
}

export function stepsIn(stage: Stage): Step[] {
  if (Array.isArray(stage)) return stage.flatMap(stepsIn);
  if ('handler' in stage) return [stage];
  return stepsIn([
    'step' in stage ? stage.step : [],
    'stages' in stage ? stage.stages : [],
    'parts' in stage ? Object.values(stage.parts) : [],
  ]);
}
