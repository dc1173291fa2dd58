// On simulated hosts. test/sweeps/aws-resource.test.ts sends the bundled function the same events, for lab hosts.
import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { BenchHome } from '../../../bench/simulation/home.ts';
import { Simulation } from '../../../bench/simulation/simulation.ts';
import { answerCloudFormation } from '../../../infra/resource/cloudformation.ts';
import { PermanentError } from '../../../shared/base/errors.ts';
import { STEP_HANDLERS } from '../../../workflows/workflows.ts';

let simulation: Simulation;
let home: BenchHome;
let spec;

beforeAll(async () => {
  simulation = new Simulation();
  home = await BenchHome.open();
  spec = await simulation.addCluster('shop', { nodes: 5 });
});
afterAll(() => Promise.all([home.close(), simulation.close()]));

function eventOf(RequestType, properties = {}, fields = {}) {
  return {
    RequestType,
    RequestId: randomUUID(),
    ResponseURL: 'unused',
    StackId: 'arn:aws:cloudformation:us-east-1:123456789012:stack/Shop/1',
    LogicalResourceId: 'Cluster',
    PhysicalResourceId: RequestType === 'Create' ? undefined : 'shop',
    ResourceProperties: { Name: 'shop', Spec: JSON.stringify(spec), ...properties },
    ...fields,
  };
}

const waitFor = (ExecutionId, IsLast, fields = {}) =>
  eventOf('Update', { Spec: undefined, ExecutionId, IsLast }, { LogicalResourceId: 'Wait', ...fields });

/** The response, and how often one call handed on to the next. */
async function send(event, { status = 'UPDATE_IN_PROGRESS', callMs = 600_000 } = {}) {
  const responses = [];
  const queue = [event];
  for (const next of queue) {
    await answerCloudFormation(next, {
      client: home.client,
      until: Date.now() + callMs,
      stackStatus: async () => status,
      handOn: async (again) => void queue.push(again),
      respond: async (_, body) => void responses.push(JSON.parse(body)),
    });
  }
  expect(responses).toHaveLength(1);
  return { ...responses[0], handOns: queue.length - 1 };
}

const converges = async () =>
  (await home.client.executions('shop', 100)).filter(({ operation }) => operation === 'converge').length;
const withLabel = (value) => ({ Spec: JSON.stringify({ ...spec, labels: { tier: value } }) });

describe('a KeelsonCluster', () => {
  it('is built once by an event that arrives twice, while calls hand on to each other', async () => {
    const event = eventOf('Create');

    const [first, second] = await Promise.all([send(event), send(event, { callMs: 0 })]);

    expect(first).toMatchObject({
      Status: 'SUCCESS',
      PhysicalResourceId: 'shop',
      RequestId: event.RequestId,
    });
    expect(second).toMatchObject({ Status: 'SUCCESS', Data: first.Data });
    expect(second.handOns).toBeGreaterThan(0);
    expect(await converges()).toBe(1);
    expect(await home.client.status('shop')).toMatchObject({ appliedGeneration: 1, nodeCount: 5 });
  });

  it.for([
    ['Update', 'UPDATE_ROLLBACK_IN_PROGRESS'],
    ['Delete', 'ROLLBACK_IN_PROGRESS'],
    ['Delete', 'UPDATE_ROLLBACK_COMPLETE_CLEANUP_IN_PROGRESS'],
  ])('does nothing for %s during %s', async ([type, status]) => {
    const before = await home.client.executions('shop', 100);

    const { Status, Data } = await send(eventOf(type, withLabel('old')), { status });

    expect(Status).toBe('SUCCESS');
    expect(await send(waitFor(Data.ExecutionId, 'true'))).toMatchObject({ Status: 'SUCCESS' });
    expect(await home.client.executions('shop', 100)).toEqual(before);
  });

  it('is neither taken nor destroyed by another resource, nor renamed', async () => {
    const other = { LogicalResourceId: 'Renamed' };

    expect(await send(eventOf('Create', {}, other))).toMatchObject({
      Status: 'FAILED',
      Reason: expect.stringContaining('adopt: true'),
    });
    expect(await send(eventOf('Delete', {}, other))).toMatchObject({ Status: 'SUCCESS' });
    expect(await send(eventOf('Update', { Name: 'store' }))).toMatchObject({
      Status: 'FAILED',
      PhysicalResourceId: 'shop',
      Reason: expect.stringContaining('cannot be renamed'),
    });
    expect(await home.client.list()).toMatchObject([{ name: 'shop', generation: 1 }]);
  });

  it('loses no node without a confirmation for this generation', async () => {
    const Spec = JSON.stringify({ ...spec, nodes: spec.nodes.slice(0, 4) });

    for (const Confirm of [undefined, ['w2@0'], ['w1@1']]) {
      expect(await send(eventOf('Update', { Spec, Confirm }))).toMatchObject({
        Status: 'FAILED',
        Reason: expect.stringContaining('confirm: ["w2@1"]'),
      });
    }
    expect(await converges()).toBe(1);
  });

  it('leaves a run that outlasts its hour to the next resource, which reports how it ends', async () => {
    const verdict = {};
    const held = new Promise((_, reject) => Object.assign(verdict, { reject }));
    vi.spyOn(STEP_HANDLERS, 'verify').mockReturnValueOnce(held);
    const event = eventOf('Update', withLabel('slow'));
    const late = { ReceivedAt: Date.now() - 3_600_000 };
    // Its plan was made in time.
    await expect
      .poll(async () => (await send({ ...event, ...late })).Status, { timeout: 60_000 })
      .toBe('SUCCESS');
    const { ExecutionId } = (await send({ ...event, ...late })).Data;

    expect(await send(waitFor(ExecutionId, 'false', late))).toMatchObject({
      Status: 'SUCCESS',
      Data: { ExecutionId },
    });
    expect(await send(waitFor(ExecutionId, 'true', late))).toMatchObject({
      Status: 'FAILED',
      Reason: expect.stringContaining('still running'),
    });
    held.catch(() => {});
    verdict.reject(new PermanentError({ cause: 'A node is not Ready.' }));
    expect(await send(waitFor(ExecutionId, 'true'))).toMatchObject({
      Status: 'FAILED',
      Reason: expect.stringContaining('A node is not Ready.'),
    });
  });

  it('passes to a resource that adopts it, and is then safe from the old one', async () => {
    const adopted = await send(eventOf('Create', { Adopt: 'true' }, { LogicalResourceId: 'Renamed' }));
    await send(eventOf('Delete'));

    expect(adopted.Status, adopted.Reason).toBe('SUCCESS');
    expect(await home.client.list()).toHaveLength(1);
  });
});
