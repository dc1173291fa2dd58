import { Duration } from 'aws-cdk-lib';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import * as sfn from 'aws-cdk-lib/aws-stepfunctions';
import { LambdaInvoke } from 'aws-cdk-lib/aws-stepfunctions-tasks';
import type { Construct } from 'constructs';
import { STEP_TITLES, type StepName } from '../functions/step-names.ts';
import { ERROR_NAMES } from '../shared/base/errors.ts';
import type { PartName } from '../shared/contract/plan.ts';
import { MAP_WIDTH } from '../shared/plan/batches.ts';

export type FunctionOf = (step: StepName) => IFunction;

/** Lambda's own limit. An embedded step gets the same. */
export const STEP_TIMEOUT = Duration.minutes(15);

const RETRIES: sfn.RetryProps[] = [
  { errors: [ERROR_NAMES.permanent], maxAttempts: 0 },
  // Each attempt waits on the host for minutes, so this allows a slow download some hours.
  { errors: [ERROR_NAMES.pending], interval: Duration.seconds(1), backoffRate: 1, maxAttempts: 45 },
  {
    // The second is a function in a VPC that lay idle for weeks, and takes minutes to be attached again.
    errors: ['Lambda.TooManyRequestsException', 'Lambda.ResourceNotReadyException'],
    interval: Duration.seconds(2),
    maxDelay: Duration.seconds(60),
    maxAttempts: 12,
    jitterStrategy: sfn.JitterType.FULL,
  },
  // Every step is safe to repeat, so the unforeseen is treated like the transient.
  {
    errors: [sfn.Errors.ALL],
    interval: Duration.seconds(2),
    maxAttempts: 3,
    jitterStrategy: sfn.JitterType.FULL,
  },
];

/** About two hours. */
const WAIT_FOR_LOCK: sfn.RetryProps = {
  errors: [ERROR_NAMES.busy],
  interval: Duration.seconds(1),
  backoffRate: 1.2,
  maxDelay: Duration.seconds(30),
  maxAttempts: 250,
};

interface StepOptions {
  title?: string;
  /** Where later states find its output. */
  resultPath?: string;
  /** The fields of the state's input that the step is given. */
  passes?: string[];
  /** What else it is given. */
  constants?: Record<string, boolean>;
}

interface HostOptions {
  stepTitle?: string;
  outputPath?: string;
}

/** The vocabulary that the machines are written in. */
export class States {
  constructor(
    private readonly scope: Construct,
    private readonly functionOf: FunctionOf,
  ) {}

  step(
    name: StepName,
    { title = STEP_TITLES[name], resultPath = '$.last', passes = ['run'], constants }: StepOptions = {},
  ): LambdaInvoke {
    const task = new LambdaInvoke(this.scope, title, {
      lambdaFunction: this.functionOf(name),
      payloadResponseOnly: true,
      retryOnServiceExceptions: false,
      payload:
        passes.length > 0
          ? sfn.TaskInput.fromObject({
              ...constants,
              ...Object.fromEntries(passes.map((field) => [`${field}.$`, `$.${field}`])),
            })
          : undefined,
      taskTimeout: sfn.Timeout.duration(STEP_TIMEOUT),
      resultPath,
    });
    for (const retry of name === 'lock' ? [WAIT_FOR_LOCK, ...RETRIES] : RETRIES) task.addRetry(retry);
    return task;
  }

  /** The machine goes on however the step ends, even if its function is killed. */
  atBest(name: StepName): sfn.Chain {
    const ended = new sfn.Pass(this.scope, `${STEP_TITLES[name]}: ended`);
    return this.step(name).addCatch(ended, { resultPath: sfn.JsonPath.DISCARD }).next(ended);
  }

  /** Runs a step for each batch of hosts, side by side. */
  eachHost(
    title: string,
    name: StepName,
    itemsPath: string,
    { stepTitle, outputPath }: HostOptions = {},
  ): sfn.Map {
    return this.map(title, 'batch', { itemsPath, maxConcurrency: MAP_WIDTH, outputPath }).itemProcessor(
      this.step(name, { title: stepTitle, passes: ['run', 'batch'], resultPath: '$' }),
    );
  }

  /** A batch that fails does not stop the others. Its clusters fall due again by themselves. */
  eachBatchOfClusters(title: string, name: StepName, itemsPath: string): sfn.Map {
    const step = this.step(name, { passes: ['clusters'], resultPath: '$' });
    return new sfn.Map(this.scope, title, {
      itemsPath,
      itemSelector: { 'clusters.$': '$$.Map.Item.Value' },
      maxConcurrency: MAP_WIDTH,
      resultPath: sfn.JsonPath.DISCARD,
    }).itemProcessor(
      step.addCatch(
        new sfn.Pass(this.scope, 'Leave the batch to a later tick', { result: sfn.Result.fromObject({}) }),
      ),
    );
  }

  /** Runs the waves one after another. A failure stops the rest. */
  inWaves(subject: string, name: StepName, itemsPath: string, stepTitle?: string): sfn.Map {
    // The outputs of all waves are collected into one payload before they are discarded.
    const outputPath = sfn.JsonPath.DISCARD;
    return this.map(`Each wave of ${subject}`, 'wave', { itemsPath, maxConcurrency: 1 }).itemProcessor(
      this.eachHost(`Each host in a wave of ${subject}`, name, '$.wave', { stepTitle, outputPath }),
    );
  }

  sideBySide(title: string, ...branches: sfn.IChainable[]): sfn.Parallel {
    return new sfn.Parallel(this.scope, title, { resultPath: sfn.JsonPath.DISCARD }).branch(...branches);
  }

  /** Calls a polling step until it is done, and waits in between. */
  until(name: StepName): sfn.Chain {
    const title = STEP_TITLES[name];
    const begin = new sfn.Pass(this.scope, `${title}: begin`, {
      result: sfn.Result.fromObject({}),
      resultPath: '$.poll',
    });
    const step = this.step(name, { passes: ['run', 'poll'], resultPath: '$.poll' });
    const wait = new sfn.Wait(this.scope, `${title}: wait`, {
      time: sfn.WaitTime.secondsPath('$.poll.waitSeconds'),
    });
    const done = new sfn.Pass(this.scope, `${title}: done`);
    const choice = new sfn.Choice(this.scope, `${title}: done?`)
      .when(sfn.Condition.booleanEquals('$.poll.done', true), done)
      .otherwise(wait.next(step));
    return sfn.Chain.custom(begin, [done], begin.next(step).next(choice));
  }

  /** Runs the parts that the plan names, side by side. One that fails stops no other; `$.outcomes` says how each ended. */
  independently(title: string, parts: Partial<Record<PartName, sfn.IChainable>>): sfn.Parallel {
    const branches = Object.entries(parts).map(([part, steps]) => {
      const ended = new sfn.Pass(this.scope, `${part} ended`, { parameters: { part } });
      const failed = new sfn.Pass(this.scope, `${part} failed`, {
        parameters: { part, 'error.$': '$.error' },
      });
      const guarded = this.sideBySide(part, steps).addCatch(failed, { resultPath: '$.error' });
      return new sfn.Choice(this.scope, `${part}?`)
        .when(sfn.Condition.booleanEquals(`$.plan.parts.${part}`, true), guarded.next(ended))
        .otherwise(ended);
    });
    return new sfn.Parallel(this.scope, title, { resultPath: '$.outcomes' }).branch(...branches);
  }

  /** For after `onlyIf`, which needs somewhere to go when its flag is false. */
  end(title: string): sfn.Pass {
    return new sfn.Pass(this.scope, title);
  }

  /** Runs `steps` only if the flag at `path` is true. */
  onlyIf(question: string, path: string, steps: sfn.IChainable): sfn.Chain {
    return new sfn.Choice(this.scope, question)
      .when(sfn.Condition.booleanEquals(path, true), steps)
      .afterwards({ includeOtherwise: true });
  }

  /** If the flag at `path` is true, asks `step` first, and leaves out `steps` if it finds all well. */
  unlessWell(
    { question, path }: { question: string; path: string },
    name: StepName,
    steps: sfn.Chain,
  ): sfn.Chain {
    const isSet = sfn.Condition.and(sfn.Condition.isPresent(path), sfn.Condition.booleanEquals(path, true));
    const done = new sfn.Pass(this.scope, 'Nothing to do');
    const verdict = new sfn.Choice(this.scope, 'All well?')
      .when(sfn.Condition.booleanEquals('$.last.isWell', true), done)
      .otherwise(steps);
    const choice = new sfn.Choice(this.scope, question)
      .when(isSet, this.step(name).next(verdict))
      .otherwise(steps);
    return sfn.Chain.custom(choice, [done, ...steps.endStates], choice);
  }

  /** Runs `first`, and then `steps` and `first` again for as long as the flag at `path` is true. */
  repeat(
    first: LambdaInvoke,
    { question, path }: { question: string; path: string },
    steps: sfn.Chain,
  ): sfn.Chain {
    const done = new sfn.Pass(this.scope, `${question} No`);
    const choice = new sfn.Choice(this.scope, question)
      .when(sfn.Condition.booleanEquals(path, true), steps.next(first))
      .otherwise(done);
    return sfn.Chain.custom(first, [done], first.next(choice));
  }

  /** Calls a step, which is given its own last answer, and runs `steps` each time that it asks for another round. */
  inRounds(name: StepName, steps: sfn.Chain): sfn.Chain {
    const begin = new sfn.Pass(this.scope, `${STEP_TITLES[name]}: begin`, {
      result: sfn.Result.fromObject({}),
      resultPath: '$.round',
    });
    const step = this.step(name, { passes: ['run', 'round'], resultPath: '$.round' });
    return begin.next(this.repeat(step, { question: 'Another round?', path: '$.round.isDue' }, steps));
  }

  /** Ends `steps` by recording the result, which frees the lock. A failure is recorded, then fails the execution. */
  recorded(title: string, steps: sfn.IChainable): sfn.Chain {
    const failed = this.step('record', {
      title: 'Record failure',
      passes: ['run', 'error'],
      resultPath: '$',
    }).next(new sfn.Fail(this.scope, 'Failed', { errorPath: '$.error', causePath: '$.cause' }));
    return new sfn.Parallel(this.scope, title, { resultPath: sfn.JsonPath.DISCARD })
      .branch(steps)
      .addCatch(failed, { resultPath: '$.error' })
      .next(this.step('record', { resultPath: '$' }));
  }

  private map(title: string, item: string, props: sfn.MapProps): sfn.Map {
    return new sfn.Map(this.scope, title, {
      ...props,
      itemSelector: { 'run.$': '$.run', [`${item}.$`]: '$$.Map.Item.Value' },
      resultPath: sfn.JsonPath.DISCARD,
    });
  }
}
