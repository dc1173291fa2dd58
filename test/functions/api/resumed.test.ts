import { afterAll, beforeAll, expect, it } from 'vitest';
import { specAt, TestHome } from '../../support/home.ts';
import { closedPort } from '../../support/loopback.ts';

let home;
let spec;
const resumed = [];

beforeAll(async () => {
  home = await TestHome.open();
  spec = specAt(await closedPort());
  await home.seed('edge', spec);
  // Stored and never started, so each stays as a crash left it. The engine's side is in test/infra/embedded/serve.
  home.services.workflows.start = async () => {};
  home.services.resumedRuns = () => resumed;
});
afterAll(() => home.close());

/** Whether `second` gets the execution that `first` began before a crash. */
async function joins(first, second = first, between = async (_name, _run) => {}) {
  const name = 'edge';
  const run = await first(name);
  resumed.push(run);
  await between(name, run);
  return (await second(name)).id === run.id;
}

const up =
  (fields = {}, request = {}) =>
  (name) =>
    home.client.apply(name, { spec: { ...spec, ...fields }, ...request });
const destroy = (force) => (name) => home.client.destroy(name, { force });
const rotate = (kind) => (name) => home.client.rotate(name, { kind });
const confirming = (...remove) => up({}, { expectedGeneration: 1, confirm: { generation: 1, remove } });

it('answers a repeated change with the execution that was resumed', async () => {
  expect(await joins(up())).toBe(true);
  expect(await joins(confirming('n2'), up())).toBe(true);
  expect(await joins(destroy(false))).toBe(true);
  expect(await joins(rotate('certificates'))).toBe(true);
  expect(await joins(up(), up(), (name) => home.client.plan(name, spec))).toBe(true);
});

it('starts another for anything that the resumed one would not do', async () => {
  expect(await joins(up(), up({ reconcile: { interval: '1h' } }))).toBe(false);
  expect(await joins(up(), confirming('n2'))).toBe(false);
  expect(await joins(destroy(false), destroy(true))).toBe(false);
  expect(await joins(rotate('certificates'), rotate('ca'))).toBe(false);
  expect(await joins(up(), up(), destroy(false))).toBe(false);
});

it('starts another to look afresh, past a timeout, and where nothing was interrupted', async () => {
  expect(await joins((name) => home.client.reconcile(name))).toBe(false);
  expect(await joins((name) => home.client.plan(name, spec))).toBe(false);
  const timed = up({ timeouts: { update: '1h' } });
  expect(await joins(timed)).toBe(true);
  expect(
    await joins(timed, timed, (_, run) => home.store.runs.update(run, { startedAt: '2020-01-01T00:00:00Z' })),
  ).toBe(false);
  expect(await joins(up(), up(), () => resumed.pop())).toBe(false);
});
