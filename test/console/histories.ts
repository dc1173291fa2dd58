import { readFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { StartExecutionCommand } from '@aws-sdk/client-sfn';
import type { Machine } from '../../console/execution/graph.ts';
import { stateMachineArn } from '../../infra/embedded/interpreter/arns.ts';
import type { HistoryEvent } from '../../shared/contract/history.ts';
import { Workflows } from '../../shared/store/workflows.ts';
import { idle, Sandbox } from '../infra/embedded/interpreter/harness.ts';

export const MACHINES: Record<string, Machine> = JSON.parse(
  readFileSync(new URL('../../dist/build.json', import.meta.url), 'utf8'),
).machines;

interface Script {
  /** In waves. Each answers after so many turns. */
  workers?: { label: string; turns: number; fails: boolean; waitsOnce?: boolean }[][];
  parts?: Record<string, 'polls' | 'fails'>;
}

function failure(subject: string, name = 'Keelson.Failed'): Error {
  return Object.assign(new Error(`${subject} broke`), { name });
}

/** The history of the real `converge` machine in the real engine, with steps that follow a script. */
export async function historyOf({ workers = [], parts = {} }: Script): Promise<HistoryEvent[]> {
  const none = ['snapshot', 'prepare', 'lostMembers', 'etcd', 'controlplane', 'leavingMembers', 'removals'];
  const answer = {
    ...Object.fromEntries(none.map((list) => [list, []])),
    hosts: [],
    node: workers,
    checksFirst: false,
    isLinked: false,
    hasChanges: true,
    parts: Object.fromEntries(['Addons', 'Agent', 'KubeVip', 'Flux'].map((part) => [part, part in parts])),
    error: 'Keelson.Failed',
    cause: '',
    waitSeconds: 0,
  };
  const waited = new Set<string>();
  const invoke = async (resource: string, { batch, poll }) => {
    if (batch) await setTimeout(batch.turns * 2);
    if (batch?.waitsOnce && !waited.has(batch.label)) {
      waited.add(batch.label);
      throw failure(batch.label, 'Keelson.Pending');
    }
    if (batch?.fails) throw failure(batch.label);
    if (resource.endsWith('flux') && parts.Flux === 'fails') throw failure('Flux');
    return { ...answer, summary: batch?.label, done: poll?.done !== undefined };
  };

  const sandbox = new Sandbox();
  try {
    const engine = await sandbox.open({ machines: { converge: MACHINES.converge }, invoke });
    const client = await sandbox.connect(engine);
    const { executionArn = '' } = await client.send(
      new StartExecutionCommand({ stateMachineArn: stateMachineArn('converge'), input: '{"run":{}}' }),
    );
    await idle(engine);
    const page = await new Workflows(client, stateMachineArn('')).history(executionArn, { limit: 1000 });
    return page?.items.reverse() ?? [];
  } finally {
    sandbox.clean();
  }
}
