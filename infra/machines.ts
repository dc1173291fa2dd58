// Makes Step Functions' state machines of the workflows, for AWS and for the embedded interpreter alike.

import { Duration } from 'aws-cdk-lib';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import * as sfn from 'aws-cdk-lib/aws-stepfunctions';
import { LambdaInvoke } from 'aws-cdk-lib/aws-stepfunctions-tasks';
import { Construct } from 'constructs';
import type { Step } from '../functions/runtime/definition.ts';
import record from '../functions/steps/run/record.ts';
import { ERROR_NAMES } from '../shared/base/errors.ts';
import type { MachineName } from '../shared/contract/execution.ts';
import { MAP_WIDTH } from '../shared/plan/batches.ts';
import {
  at,
  type Call,
  call,
  type Question,
  type Stage,
  stepsIn,
  type Workflow,
} from '../workflows/stages.ts';
import { WORKFLOWS } from '../workflows/workflows.ts';

export type FunctionOf = (step: string) => IFunction;

type StageOf<Kind> = Extract<Stage, { kind: Kind }>;

const { DISCARD } = sfn.JsonPath;

/** Lambda's own limit. An embedded step gets the same. */
export const STEP_TIMEOUT = Duration.minutes(15);

const RETRIES: sfn.RetryProps[] = [
  { errors: [ERROR_NAMES.permanent], maxAttempts: 0 },
  // Each attempt waits on the host for minutes, so this allows a slow download some hours.
  { errors: [ERROR_NAMES.pending], interval: Duration.seconds(1), backoffRate: 1, maxAttempts: 45 },
  {
    // About two hours. A new account runs 10 functions at once, and each may keep its place for 15 minutes.
    errors: ['Lambda.TooManyRequestsException'],
    interval: Duration.seconds(2),
    maxDelay: Duration.seconds(60),
    maxAttempts: 240,
    jitterStrategy: sfn.JitterType.FULL,
  },
  {
    // A quarter of an hour, and no jitter that could shorten it.
    errors: [
      // A function that lay idle for weeks takes minutes to wake.
      'Lambda.CodeArtifactUserPendingException',
      'Lambda.ResourceConflictException',
      'Lambda.ResourceNotReadyException',
      'Lambda.ServiceException',
      'Lambda.AWSLambdaException',
      'Lambda.SdkClientException',
      'Lambda.ClientExecutionTimeoutException',
    ],
    interval: Duration.seconds(2),
    maxDelay: Duration.seconds(30),
    maxAttempts: 33,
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

function isTrue(jsonPath: string): sfn.Condition {
  return sfn.Condition.booleanEquals(jsonPath, true);
}

class States {
  constructor(
    private readonly scope: Construct,
    private readonly functionOf: FunctionOf,
  ) {}

  /** Recording the result frees the lock. A failure is recorded, and then fails the execution. */
  ofWorkflow({ title, stages }: Workflow): sfn.IChainable {
    if (title === undefined) return this.of(stages);
    const failed = this.task(
      call(record, { title: 'Record failure', passes: ['run', 'error'], output: '$' }),
    ).next(new sfn.Fail(this.scope, 'Failed', { errorPath: '$.error', causePath: '$.cause' }));
    const work = this.parallel(title, [stages]);
    if (stepsIn(stages).some((step) => step.handsOver))
      work.addCatch(new sfn.Pass(this.scope, 'Handed over'), { errors: [ERROR_NAMES.handedOver] });
    return work.addCatch(failed, { resultPath: '$.error' }).next(this.task(call(record, { output: '$' })));
  }

  private of(stage: Stage): sfn.Chain {
    if (Array.isArray(stage))
      return stage.map((each) => this.of(each)).reduce((chain, next) => chain.next(next));
    const made = 'handler' in stage ? this.ofStep(stage) : this.ofKind(stage);
    return sfn.Chain.custom(made.startState, made.endStates, made);
  }

  private ofKind(stage: StageOf<string>): sfn.IChainable {
    switch (stage.kind) {
      case 'call':
        return this.task(stage);
      case 'atBest':
        return this.atBest(stage.step);
      case 'eachHost':
        return this.map(stage.title, 'batch', {
          itemsPath: stage.batches.jsonPath,
          maxConcurrency: MAP_WIDTH,
        }).itemProcessor(this.task(stage.step));
      case 'eachBatchOfClusters':
        return this.eachBatchOfClusters(stage);
      case 'inWaves':
        return this.inWaves(stage);
      case 'sideBySide':
        return this.parallel(stage.title, stage.stages);
      case 'independently':
        return this.independently(stage);
      case 'onlyIf':
        return new sfn.Choice(this.scope, stage.question)
          .when(isTrue(stage.flag.jsonPath), this.of(stage.stages))
          .afterwards({ includeOtherwise: true });
      case 'unlessWell':
        return this.unlessWell(stage);
      case 'repeat':
        return this.repeat(stage);
      case 'inRounds':
        return this.inRounds(stage);
      case 'end':
        return new sfn.Pass(this.scope, stage.title);
    }
  }

  private task(given: Step | Call): LambdaInvoke {
    const { step, constants, ...overrides } = 'handler' in given ? call(given, {}) : given;
    const { name, title, output = '$.last', passes = ['run'], waitsForLock } = { ...step, ...overrides };
    const fields = Object.fromEntries(passes.map((field) => [`${field}.$`, `$.${field}`]));
    const task = new LambdaInvoke(this.scope, title, {
      lambdaFunction: this.functionOf(name),
      payloadResponseOnly: true,
      retryOnServiceExceptions: false,
      payload: passes.length > 0 ? sfn.TaskInput.fromObject({ ...constants, ...fields }) : undefined,
      taskTimeout: sfn.Timeout.duration(STEP_TIMEOUT),
      resultPath: output,
    });
    if (step.handsOver) task.addRetry({ errors: [ERROR_NAMES.handedOver], maxAttempts: 0 });
    for (const retry of waitsForLock ? [WAIT_FOR_LOCK, ...RETRIES] : RETRIES) task.addRetry(retry);
    return task;
  }

  /** A polling step is called until it is done, with waits in between. */
  private ofStep(step: Step): sfn.IChainable {
    if (!step.polls) return this.task(step);
    const { title } = step;
    const begin = this.begin(title, '$.poll');
    const task = this.task(call(step, { output: '$.poll', passes: ['run', 'poll'] }));
    const wait = new sfn.Wait(this.scope, `${title}: wait`, {
      time: sfn.WaitTime.secondsPath('$.poll.waitSeconds'),
    });
    const done = new sfn.Pass(this.scope, `${title}: done`);
    const choice = new sfn.Choice(this.scope, `${title}: done?`)
      .when(isTrue('$.poll.done'), done)
      .otherwise(wait.next(task));
    return sfn.Chain.custom(begin, [done], begin.next(task).next(choice));
  }

  private atBest(step: Step): sfn.IChainable {
    const ended = new sfn.Pass(this.scope, `${step.title}: ended`);
    return this.task(step).addCatch(ended, { resultPath: DISCARD }).next(ended);
  }

  private eachBatchOfClusters({ title, step, batches }: StageOf<'eachBatchOfClusters'>): sfn.IChainable {
    const left = new sfn.Pass(this.scope, 'Leave the batch to a later tick', {
      result: sfn.Result.fromObject({}),
    });
    return new sfn.Map(this.scope, title, {
      itemsPath: batches.jsonPath,
      itemSelector: { 'clusters.$': '$$.Map.Item.Value' },
      maxConcurrency: MAP_WIDTH,
      resultPath: DISCARD,
    }).itemProcessor(this.task(call(step, { output: '$' })).addCatch(left));
  }

  private inWaves({ subject, step, waves }: StageOf<'inWaves'>): sfn.IChainable {
    // The outputs of all waves are collected into one payload before they are discarded.
    const hosts = { itemsPath: '$.wave', maxConcurrency: MAP_WIDTH, outputPath: DISCARD };
    return this.map(`Each wave of ${subject}`, 'wave', {
      itemsPath: waves.jsonPath,
      maxConcurrency: 1,
    }).itemProcessor(
      this.map(`Each host in a wave of ${subject}`, 'batch', hosts).itemProcessor(this.task(step)),
    );
  }

  private independently({ title, wanted, parts }: StageOf<'independently'>): sfn.IChainable {
    const branches = Object.entries(parts).map(([part, stage]) => {
      const ended = new sfn.Pass(this.scope, `${part} ended`, { parameters: { part } });
      const failed = new sfn.Pass(this.scope, `${part} failed`, {
        parameters: { part, 'error.$': '$.error' },
      });
      const guarded = this.parallel(part, [stage]).addCatch(failed, { resultPath: '$.error' });
      return new sfn.Choice(this.scope, `${part}?`)
        .when(isTrue(`${wanted.jsonPath}.${part}`), guarded.next(ended))
        .otherwise(ended);
    });
    return new sfn.Parallel(this.scope, title, { resultPath: '$.outcomes' }).branch(...branches);
  }

  private unlessWell({ question, flag, step, stages }: StageOf<'unlessWell'>): sfn.IChainable {
    const work = this.of(stages);
    const done = new sfn.Pass(this.scope, 'Nothing to do');
    const verdict = new sfn.Choice(this.scope, 'All well?')
      .when(isTrue(at(step, 'isWell').jsonPath), done)
      .otherwise(work);
    const choice = new sfn.Choice(this.scope, question)
      .when(isTrue(flag.jsonPath), this.task(step).next(verdict))
      .otherwise(work);
    return sfn.Chain.custom(choice, [done, ...work.endStates], choice);
  }

  private repeat({ step, question, flag, stages }: Question & { step: Step; stages: Stage[] }): sfn.Chain {
    const first = this.task(step);
    const done = new sfn.Pass(this.scope, `${question} No`);
    const choice = new sfn.Choice(this.scope, question)
      .when(isTrue(flag.jsonPath), this.of(stages).next(first))
      .otherwise(done);
    return sfn.Chain.custom(first, [done], first.next(choice));
  }

  private inRounds({ step, stages }: StageOf<'inRounds'>): sfn.IChainable {
    const rounds = this.repeat({ step, question: 'Another round?', flag: at(step, 'isDue'), stages });
    return this.begin(step.title, step.output).next(rounds);
  }

  /** Gives a step that is passed its own last answer an empty one. */
  private begin(title: string, resultPath: string | undefined): sfn.Pass {
    return new sfn.Pass(this.scope, `${title}: begin`, { result: sfn.Result.fromObject({}), resultPath });
  }

  private parallel(title: string, branches: Stage[]): sfn.Parallel {
    return new sfn.Parallel(this.scope, title, { resultPath: DISCARD }).branch(
      ...branches.map((each) => this.of(each)),
    );
  }

  private map(title: string, item: string, props: sfn.MapProps): sfn.Map {
    const itemSelector = { 'run.$': '$.run', [`${item}.$`]: '$$.Map.Item.Value' };
    return new sfn.Map(this.scope, title, { ...props, itemSelector, resultPath: DISCARD });
  }
}

export function createMachine(
  parent: Construct,
  name: MachineName,
  functionOf: FunctionOf,
  props: Omit<sfn.StateMachineProps, 'definitionBody' | 'timeout'> = {},
): sfn.StateMachine {
  const scope = new Construct(parent, name);
  const workflow = WORKFLOWS[name];
  const definitionBody = sfn.DefinitionBody.fromChainable(new States(scope, functionOf).ofWorkflow(workflow));
  const timeout = Duration.minutes(workflow.timeoutHours * 60);
  return new sfn.StateMachine(scope, 'Machine', { ...props, definitionBody, timeout });
}
