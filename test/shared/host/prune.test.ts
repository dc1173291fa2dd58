import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import {
  copyFileSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { beforeEach, expect, it, onTestFinished } from 'vitest';
import { sha256 } from '../../../shared/base/digest.ts';
import { assign, call } from '../../../shared/base/shell.ts';
import { downloader } from '../../../shared/host/download.ts';
import { pruningFunctions } from '../../../shared/host/prune.ts';
import fenceScript from '../../../shared/host/scripts/fence.sh?raw';
import { specWith } from '../../support/fixtures.ts';

let root;
beforeEach(() => {
  root = mkdtempSync(join(tmpdir(), 'keelson-'));
  mkdirSync(join(root, 'opt'));
  return () => rmSync(root, { recursive: true });
});

function write(path, content = '') {
  mkdirSync(dirname(join(root, path)), { recursive: true });
  writeFileSync(join(root, path), content);
}

const install = (...folders) => folders.map((folder) => write(`opt/${folder}/bin/program`));
const installed = () => readdirSync(join(root, 'opt')).sort();
const artifacts = (folders) =>
  folders.map((folder) => ({ name: folder.replace(/-\d.*/, ''), version: folder.replace(/^\D+-/, '') }));

function prune(wanted, previous, { shell = ['bash'], first = '' } = {}) {
  const paths = assign({
    STATE: `${root}/state`,
    PROGRAMS: `${root}/opt`,
    SETTINGS: [`${root}/etc`],
    BUNDLES: `${root}/run`,
  });
  const functions = pruningFunctions(artifacts(wanted), artifacts(previous));
  const input = [fenceScript, 'set -euo pipefail', functions, paths, first, 'prune_programs'].join('\n');
  execFileSync(shell[0], shell.slice(1), { input });
  return installed();
}

it('keeps the wanted and the applied versions, and whatever is not a program of its own', () => {
  install('kubelet-9.1.0', 'kubelet-9.2.0', 'kubelet-9.2.0-rc.1', 'etcd-9.0.0', '.kubelet-9.2.5');
  install('kubelet-tools', 'mine-1.0');
  write('elsewhere/bin/runc');
  symlinkSync(join(root, 'elsewhere'), join(root, 'opt/runc-9.0.0'));

  expect(prune(['kubelet-9.3.0'], ['kubelet-9.2.0'])).toEqual([
    'kubelet-9.2.0',
    'kubelet-tools',
    'mine-1.0',
    'runc-9.0.0',
  ]);
});

it('keeps what a unit, a setting, a process or a running pod names', async () => {
  const used = ['cni-plugins-9.0.0', 'containerd-9.0.0', 'containerd-9.0.1', 'etcd-9.0.0', 'runc-9.0.0'];
  install(...used, 'runc-9.0.1');
  write('etc/etcd.service', 'ExecStart=/opt/keelson/etcd-9.0.0/bin/etcd');
  write('etc/containerd/config.toml', 'bin_dir = "/opt/keelson/cni-plugins-9.0.0/bin"');
  write('run/task/k8s.io/pod/options.json', '{"binary_name":"/opt/keelson/runc-9.0.0/bin/runc"}');
  write('run/task/k8s.io/pod/shim-binary-path', '/opt/keelson/containerd-9.0.1/bin/containerd-shim-runc-v2');
  const program = join(root, 'opt/containerd-9.0.0/bin/sleep');
  copyFileSync('/bin/sleep', program);
  const process = spawn(program, ['600'], { argv0: 'sleep' });
  onTestFinished(() => void process.kill());
  await once(process, 'spawn');

  expect(prune(['kubelet-9.3.0'], [])).toEqual(used);
});

it('removes nothing to mend a version that is there, or while a restart is owed', () => {
  install('runc-9.0.0', 'runc-9.0.1');
  expect(prune(['runc-9.0.1'], ['runc-9.0.1'])).toHaveLength(2);
  write('state/owed/keelson-containerd');
  expect(prune(['runc-9.0.2'], ['runc-9.0.1'])).toHaveLength(2);
});

it('crosses no mount point', ({ skip }) => {
  skip(spawnSync('unshare', ['--mount', 'true']).status !== 0, 'it needs root, for a mount namespace');
  install('runc-9.0.0', 'runc-9.0.1');
  write('disk/data');
  const first = call('mount', '--bind', `${root}/disk`, `${root}/opt/runc-9.0.0/bin`);

  expect(prune(['runc-9.0.2'], [], { shell: ['unshare', '--mount', 'bash'], first })).toEqual(['runc-9.0.0']);
  expect(readdirSync(join(root, 'disk'))).toEqual(['data']);
});

it('leaves nothing of a download that fails, not even an empty folder', () => {
  write('mirror/etcd', 'content');
  const download = (file, content, ...members) => {
    const url = `file://${root}/mirror/${file}`;
    const command = call(
      'install_artifact',
      `${root}/opt/etcd-9.0.0`,
      url,
      sha256(content),
      'etcd',
      ...members,
    );
    const input = [fenceScript, downloader(specWith()), 'set -euo pipefail', `${command} &`, 'wait $!'];
    return [spawnSync('bash', { input: input.join('\n') }).status === 0, installed()];
  };

  expect(download('missing', 'content')).toEqual([false, []]);
  expect(download('etcd', 'other content')).toEqual([false, []]);
  expect(download('etcd', 'content', 'member-of-no-archive')).toEqual([false, []]);
  expect(download('etcd', 'content')).toEqual([true, ['etcd-9.0.0']]);
});

it('lets the other downloads end before it fails like the first that did', () => {
  const input = [
    fenceScript,
    downloader(specWith()),
    'set -euo pipefail',
    '(exit 64) & first=$!',
    // It ends only after the first, and after a shell that did not wait for it would have.
    `{ tail --pid=$first -s 0.05 -f /dev/null; sleep 0.3; mkdir ${root}/opt/late; exit 75; } &>/dev/null & second=$!`,
    'wait_for_downloads $first $second',
  ];
  const { status } = spawnSync('bash', { input: input.join('\n') });
  expect([status, installed()]).toEqual([64, ['late']]);
});
