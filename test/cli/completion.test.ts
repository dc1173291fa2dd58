import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { expectedAfter } from '../../cli/completion/candidates.ts';
import { keelson } from '../../cli/keelson.ts';
import { kubeconfigTypeSchema } from '../../shared/contract/kubeconfig.ts';
import { ROTATED_SERVICES } from '../../shared/contract/rotation-names.ts';
import { desk, isInstalled } from './terminal.ts';

describe('what may come next', () => {
  it.each([
    ['s', ['status', 'suspend', 'snapshot', 'scope', 'site', 'serve', 'self-test']],
    ['_', []],
    ['help sn', ['snapshot']],
    ['snapshot r', ['restore']],
    ['nonsense ', []],
    ['up --n', ['--no-wait', '--no-bundle', '--name']],
    ['up -f ', 'files'],
    ['up --file=a', 'files'],
    ['up --name ', []],
    ['up --confirm a@1 b@1 --y', ['--yes']],
    ['diagnose --node w1 ', 'clusters'],
    ['diagnose edge -o ', 'folders'],
    ['rotate c', ['certificates', 'ca']],
    ['rotate --yes ca ', 'clusters'],
    ['rotate --service ', ROTATED_SERVICES],
    ['kubeconfig edge --type ', kubeconfigTypeSchema.options],
    ['takeover --undo ', 'clusters'],
    ['fleet show ', []],
    ['fleet apply --skip a ', 'clusters'],
    ['scope add ', []],
    ['scope add plant ', 'clusters'],
    ['lab exec -- ls -', 'files'],
  ])('after "%s"', (line, wanted) => {
    const { expected, prefix } = expectedAfter(keelson, line.split(' '));
    const words =
      Array.isArray(expected) && expected.map(([word]) => word).filter((word) => word.startsWith(prefix));
    expect(words || expected).toEqual(wanted);
  });
});

const summary = (name: string) => ({
  name,
  id: name,
  generation: 1,
  appliedGeneration: 1,
  nodeCount: 1,
  conditions: [],
});

describe('cluster names', () => {
  const none = { code: 0, stdout: 'words\n', stderr: '' };

  it('never start a home', async () => {
    const { keelson, home } = desk();
    expect(await keelson('__complete', '--', 'status', '')).toEqual(none);
    expect(existsSync(home.directory)).toBe(false);
  });

  it('are given up on if the home does not answer', async () => {
    const { keelson, serve } = desk();
    await serve(() => undefined);
    expect(await keelson('__complete', '--', 'status', '')).toEqual(none);
  });
});

const TYPED = {
  sna: 'snapshot',
  'status e': 'status edge-1',
  'kubeconfig a --type=wo': 'kubeconfig a --type=worker',
  'up --confirm a@1 --ye': 'up --confirm a@1 --yes',
  'up -f sp': 'up -f spec.yml',
  'artifacts -o mi': 'artifacts -o mirror',
};

async function furnishedDesk() {
  const me = desk();
  me.write('spec.yml', '');
  me.write('misc.txt', '');
  mkdirSync(join(me.directory, 'mirror'));
  await me.serve(() => ({ items: ['edge-1', 'shop', 'e$(id)'].map(summary) }));
  return me;
}

describe('the Tab key', () => {
  it.for([
    ['bash', 'bash --norc', 'eval "$(keelson completion bash)"'],
    ['zsh', 'zsh -f', 'bindkey -e; autoload compinit; compinit -u -D; eval "$(keelson completion zsh)"'],
  ] as const)('completes in %s', async ([shell, command, setup], { skip }) => {
    for (const program of [shell, 'script']) skip(!isInstalled(program), `${program} is not installed`);
    const { child, seen, done } = (await furnishedDesk()).onTerminal(command);
    const shows = (pattern: RegExp) => vi.waitFor(() => expect(seen.stdout).toMatch(pattern), 60_000);
    child.stdin.write(`${setup}; echo ready$((1 + 1))\n`);
    await shows(/ready2/);
    for (const [index, [typed, completed]] of Object.entries(TYPED).entries()) {
      // Ctrl-A goes to the start of the line, which is then echoed instead of run.
      child.stdin.write(`keelson ${typed}\t\u0001echo line$((${index})) \n`);
      const echoed = new RegExp(`line${index} keelson (.*?)/?\r`);
      await shows(echoed);
      expect(echoed.exec(seen.stdout)?.[1]).toBe(completed);
    }
    child.stdin.write('exit\n');
    await done;
  });

  it('completes in fish', async ({ skip }) => {
    skip(!isInstalled('fish'), 'fish is not installed');
    const asked = Object.keys(TYPED).map((typed) => `complete -C 'keelson ${typed}'`);
    const script = ['keelson completion fish | source', ...asked].join('\n');
    const { stdout, stderr } = await (await furnishedDesk()).start(['fish', '--no-config', '-c', script])
      .done;
    const words = stdout
      .trim()
      .split('\n')
      .map((line) => line.replace(/\/?(\t.*)?$/, ''));
    expect(words, stderr).toEqual(Object.values(TYPED).map((line) => line.split(' ').at(-1)));
  });
});
