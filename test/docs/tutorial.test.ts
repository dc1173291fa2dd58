// Runs the tutorial's keelson commands with the built CLI. The hosts are simulated, so its kubectl commands are not run.
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { parse, stringify } from 'yaml';
import { Simulation } from '../../bench/simulation/simulation.ts';
import { workspace } from '../support/workspace.ts';
import { blocksOf, read } from './pages.ts';

/** The tutorial's spec, with simulated machines in place of the reader's. */
function specOn(simulated, text: string): string {
  const spec = parse(text);
  const nodes = spec.nodes.map((node, at) => {
    const { address, port, internal_address } = simulated.nodes[at];
    return { ...node, address, port, internal_address };
  });
  return stringify({ ...spec, nodes, ssh_key: simulated.ssh_key });
}

it('leads from an empty folder to a cluster of two and back, and shows what Keelson prints', async () => {
  const simulation = new Simulation();
  onTestFinished(() => simulation.close());
  const simulated = await simulation.addCluster('solo', { nodes: 2, servers: 1 });
  const { directory, write, keelson } = workspace();
  const asInTheTutorial = (output: string): string =>
    simulated.nodes.reduce(
      (text, { address }, at) => text.replaceAll(address, `203.0.113.1${at + 1}`),
      output,
    );
  let printed = '';

  for (const { language, text } of blocksOf('docs/start/tutorial.md')) {
    if (language === 'yaml') write('cluster.yml', specOn(simulated, text));
    if (language === 'text')
      for (const excerpt of text.split('...\n')) expect(asInTheTutorial(printed)).toContain(excerpt);
    if (language !== 'sh') continue;
    printed = '';
    for (const line of text.match(/^keelson .*/gm) ?? []) {
      const [command, file] = line.replace(/^keelson (up|destroy)/, '$& --yes').split(' > ');
      const { code, stdout, stderr } = await keelson(...command.split(' ').slice(1));
      if (file) write(file, stdout);
      expect(code, `${line}\n${stderr}`).toBe(line === 'keelson plan' ? 2 : 0);
      printed += stdout + stderr;
    }
  }

  expect(parse(read(join(directory, '.kube/config'))).contexts).toMatchObject([{ name: 'solo' }]);
  expect(read(join(directory, 'solo.recovery-key'))).toMatch(/^keelson1\./);
  expect(JSON.parse((await keelson('list', '--json')).stdout)).toEqual([]);
});
