import type { Need, Needs } from './need.ts';
import type { Services } from './services.ts';

export interface FunctionDefinition {
  /** Of its file and its Lambda function. Unfinished executions hold it, so it cannot change. */
  name: string;
  needs: Needs;
}

export interface StepDefinition extends FunctionDefinition {
  /** Of its state, and in what people see of a run. */
  title: string;
  /** Where later states find what it returns. By default, only the next one does. */
  output?: '$' | '$.draft' | '$.plan' | '$.poll' | '$.round' | '$.wave';
  /** The fields of the state's input that it is given. By default, the run. */
  passes?: string[];
  /** False if it may run while its run does not hold the cluster's lock. */
  needsLock?: false;
  /** It is called again for hours, while another run holds the lock. */
  waitsForLock?: true;
  /** It may end the execution, having started a successor. */
  handsOver?: true;
  /** It is called until it says that it is done, and is given its last answer as `poll`. */
  polls?: true;
}

export interface DefinedFunction<Output extends object = object> extends FunctionDefinition {
  needs: Need[];
  handler(event: unknown, services: Services): Promise<Output>;
}

export interface Step<Output extends object = object>
  extends Omit<StepDefinition, 'needs'>,
    DefinedFunction<Output> {}

export function defineFunction<Definition extends FunctionDefinition, Output extends object>(
  definition: Definition,
  handler: (event: unknown, services: Services) => Promise<Output>,
): Omit<Definition, 'needs'> & DefinedFunction<Output> {
  return { ...definition, needs: definition.needs.flat(), handler };
}

/** For a step that belongs to no cluster's run. The others are made by `runStep` and its kin. */
export function defineStep<Output extends object>(
  definition: StepDefinition,
  handler: (event: unknown, services: Services) => Promise<Output>,
): Step<Output> {
  return defineFunction(definition, handler);
}
