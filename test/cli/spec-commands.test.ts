import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command } from 'commander';
import { expect, it, onTestFinished } from 'vitest';
import { repeated } from '../../cli/program/define.ts';
import { refuseRepeatedOptions } from '../../cli/program/repeated-options.ts';
import { proxyEnvironment } from '../../shared/host/proxy.ts';
import { ONE_NODE } from '../shared/spec/fixtures.ts';
import { specWith } from '../support/fixtures.ts';
import { launch } from '../support/lab.ts';

function folderWith(spec) {
  const folder = mkdtempSync(join(tmpdir(), 'keelson-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, 'cluster.yml'), spec);
  return { folder, file: join(folder, 'cluster.yml') };
}

const keelson = (...args) => launch(process.execPath, ['dist/keelson.js', ...args]).done;

it('refuses a second -f', async () => {
  const { file } = folderWith(ONE_NODE);
  const { code, stdout, stderr } = await keelson('validate', '-f', 'other.yml', `--file=${file}`);
  expect([code, stdout]).toEqual([1, '']);
  expect(stderr).toContain("'-f, --file <path>' takes one value");
});

it('refuses any option of one value that is repeated, and no other', () => {
  const parse = (line) => {
    const program = new Command().exitOverride().configureOutput({ writeErr: () => {} });
    const command = program
      .command('do')
      .option('--count <n>', '', Number, 5)
      .option('--node <name>', '', repeated)
      .option('--confirm <names...>')
      .option('--yes');
    refuseRepeatedOptions(program).parse(['do', ...line.split(' ')], { from: 'user' });
    return command.opts();
  };
  expect(parse('--count 1 --node a --node b --confirm c --confirm d --yes --yes')).toEqual({
    count: 1,
    node: ['a', 'b'],
    confirm: ['c', 'd'],
    yes: true,
  });
  expect(() => parse('--count 1 --count 2')).toThrow('more than once');
});

it('prints warnings that say the same as one line, and every error', async () => {
  const images = ['alpine', 'nginx_proxy', 'kubedns', 'dnsmasq', 'weave_cni'].map((name) => `  ${name}: a\n`);
  const { file } = folderWith(`${ONE_NODE}system_images:\n${images.join('')}reconcile: {cat: 1, dog: 2}\n`);
  expect((await keelson('validate', '-f', file)).stdout.trim().split('\n')).toEqual([
    expect.stringMatching(/:6: warning: system_images.alpine, \S+ \S+ and 2 more: Has no effect/),
    expect.stringContaining(':11: error: reconcile.cat'),
    expect.stringContaining(':11: error: reconcile.dog'),
  ]);
});

/** A mirror, and a proxy that lets nothing through, so that no request leaves this machine. */
async function site(lacks = /^$/) {
  const digest = createHash('sha256').update('program').digest('hex');
  const mirror = createServer(({ url }, response) => {
    response.statusCode = lacks.test(url) ? 404 : 200;
    response.end(/sha256|checksums/i.test(url) ? digest : 'program');
  });
  const proxied = [];
  const proxy = createServer().on('connect', ({ url }, socket) => {
    proxied.push(url);
    socket.destroy();
  });
  const [mirrorUrl, proxyUrl] = await Promise.all(
    [mirror, proxy].map(async (server) => {
      await once(server.listen(0, '127.0.0.1'), 'listening');
      onTestFinished(() => server.close());
      return `http://127.0.0.1:${server.address().port}`;
    }),
  );
  const spec = `${ONE_NODE}artifacts: {mirror: "${mirrorUrl}"}
proxy: {http_proxy: "${proxyUrl}", https_proxy: "${proxyUrl}", no_proxy: [127.0.0.0/8]}`;
  return { ...folderWith(spec), proxied };
}

it("downloads artifacts from the spec's mirror, which a range in no_proxy holds", async () => {
  const { folder, file, proxied } = await site();
  const { code, stdout, stderr } = await keelson('artifacts', '-f', file, '-o', folder, '--json');
  expect([code, proxied], stderr).toEqual([0, []]);
  expect(readFileSync(join(folder, JSON.parse(stdout).files[0].path), 'utf8')).toBe('program');
});

it('turns to upstream for what the mirror lacks, and for everything on request', async () => {
  const { file, proxied } = await site(/runc/);
  expect((await keelson('artifacts', '-f', file)).stderr).toMatch(
    /runc\.sha256sum \(HTTP 404\).*Trying upstream/,
  );
  expect(proxied).toEqual(['github.com:443']);
  await keelson('artifacts', '-f', file, '--upstream');
  expect(proxied).toContain('dl.k8s.io:443');
});

it('spells out for curl an address that a range in no_proxy holds', () => {
  const spec = specWith({ proxy: { http_proxy: 'http://proxy', no_proxy: ['10.0.0.0/8'] } });
  const direct = (url) => proxyEnvironment(spec, url).find((entry) => entry.startsWith('no_proxy='));
  expect(direct('http://10.1.2.3:8080/mirror')).toMatch(/,10\.0\.0\.0\/8,10\.1\.2\.3$/);
  expect(direct('http://192.0.2.1')).toMatch(/,10\.0\.0\.0\/8$/);
});
