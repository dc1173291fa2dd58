// A process for kill.test.ts to kill: `doomed-engine DIRECTORY DEFINITION INPUT`.
import { Engine, stateMachineArn } from '../../../../infra/embedded/interpreter/engine.ts';

const [directory = '', definition = '', input] = process.argv.slice(2);

const engine = await Engine.open({
  directory,
  machines: { m: JSON.parse(definition) },
  invoke: async (_resource, payload) => {
    const { host, try: attempt } = payload as { host: string; try: number };
    if (host.startsWith('flaky') && attempt === 0) throw Object.assign(new Error('busy'), { name: 'Busy' });
    if (!host.endsWith('stuck')) return `${host} before`;
    console.log(`holding ${host}`);
    return new Promise(() => {});
  },
});
engine.start(stateMachineArn('m'), 'run', input);

// Without its parent there is nobody to kill it.
process.stdin.resume().on('end', () => process.exit(1));
