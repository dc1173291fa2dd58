// Runs each operation while the engine is killed before, during and after its steps.
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { expect, it } from 'vitest';
import { socketTransport, stopEngine } from '../../../infra/embedded/launcher.ts';
import { publishKubernetes } from '../../../infra/lab/index.ts';
import { KeelsonClient } from '../../../shared/contract/client.ts';
import { describeInLab, eventually, succeeded } from '../lab.ts';
import { confirming, loseHome, readSecret, recoveryKeyOf, setSecret } from './operations.ts';

const [FROM, TO] = ['1.33.4', '1.34.3'];
const CLI = resolve('dist/keelson.js');
const HOOK = resolve('test/support/cluster/crash-hook.mjs');
const LIMIT_MS = 1_800_000;

/** Starts the command, and starts the engine again each time that it dies, until the execution has ended. */
async function crashing(me, share, args) {
  const journal = me.write('crashes', '');
  const settings = [
    `CRASH_JOURNAL=${journal}`,
    `CRASH_SHARE=${share}`,
    `CRASH_SEED=${process.env.KEELSON_CRASH_SEED ?? 1}`,
    `CRASH_FROM=${args[0] === 'recover' ? 'Lock' : ''}`,
  ];
  const serve = () =>
    me.inLab(['env', ...settings, process.execPath, '--import', HOOK, CLI, 'serve', '--tick', '24h']);
  const client = new KeelsonClient(socketTransport(me.home));
  await eventually(async () => expect(await stopEngine(me.home)).toBe(true));
  let engine = serve();
  await eventually(() => expect(engine.seen.stderr).toContain('Serving'));
  const [previous] = await client.executions('lab', 1);
  // The engine may die before it answers. The execution has been stored by then.
  await me.keelson(...args, '--yes', '--no-wait');

  let execution;
  while (!execution || execution.status === 'RUNNING') {
    const end = await Promise.race([engine.done, new Promise((resolve) => setTimeout(resolve, 500))]);
    if (end) {
      expect(engine.child.signalCode, end.stderr).toBe('SIGKILL');
      engine = serve();
    }
    [execution] = await client.executions('lab', 1).catch(() => []);
  }
  engine.child.kill();
  await engine.done;
  expect(execution.id).not.toBe(previous?.id);
  expect([execution.status, execution.failure]).toEqual(['SUCCEEDED', undefined]);
  return readFileSync(journal, 'utf8').match(/"isKilled":true/g)?.length ?? 0;
}

const rotation = (kind) => async (_, run) => {
  await run('rotate', kind, 'lab');
  if (['ca', 'service-account-key'].includes(kind)) await run('rotate', kind, 'lab', '--finish');
};

export const OPERATIONS = {
  async create(me, run) {
    await run('up', ...me.file());
    await me.fetchKubeconfig();
    await setSecret(me, 'kept');
  },
  async upgrade(me, run) {
    await publishKubernetes(TO);
    me.spec.kubernetes_version = `v${TO}`;
    await run('up', ...me.file());
    expect(await me.kubectl('get', '--raw=/version')).toContain(TO);
  },
  async restore(me, run) {
    succeeded(await me.keelson('snapshot', 'save', 'lab', '--snapshot', 'good'));
    await setSecret(me, 'spoilt');
    await run('snapshot', 'restore', 'lab', '--snapshot', 'good', ...(await confirming(me, 'cluster/lab')));
  },
  async recover(me, run) {
    const key = await recoveryKeyOf(me);
    await loseHome(me);
    await run('recover', ...me.file(), ...key);
  },
  async 'recover without the key'(me, run) {
    await loseHome(me);
    await run('recover', ...me.file());
    await run('rotate', 'internal-ca', 'lab');
  },
  'encryption-key': rotation('encryption-key'),
  certificates: rotation('certificates'),
  'service-account-key': rotation('service-account-key'),
  ca: rotation('ca'),
  'recovery-key': rotation('recovery-key'),
};

/** `share` is the part of the points at which the engine dies, chosen by a seed. */
export function describeCrashes(title, { shape, share, operations }) {
  describeInLab(title, { ...shape, kubernetesVersion: FROM }, (world) => {
    it.each(operations)(
      '%s resumes to an empty plan, with the data intact',
      async (name) => {
        const { me } = world;
        let kills = 0;
        await OPERATIONS[name](me, async (...args) => {
          kills += await crashing(me, share, args);
        });
        console.info(`${name}: the engine was killed ${kills} times`);
        expect(kills).toBeGreaterThan(0);
        await me.expectNoChanges();
        await me.fetchKubeconfig();
        expect(await readSecret(me)).toBe('kept');
        expect((await me.json('status', 'lab')).rotation).toBeUndefined();
      },
      LIMIT_MS,
    );
  });
}
