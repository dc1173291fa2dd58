// What the tests of backups and rotations do again and again.
import { rmSync } from 'node:fs';
import { stopEngine } from '../../../infra/embedded/launcher.ts';
import { on, succeeded } from '../lab.ts';

export function setSecret(me, value) {
  return me.apply({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: 'known' },
    stringData: { key: value },
  });
}

export async function readSecret(me, ...flags) {
  return atob(await me.kubectl('get', 'secret/known', '-o=jsonpath={.data.key}', ...flags));
}

/** The flags that confirm these against the present generation. */
export async function confirming(me, ...names) {
  const { generation } = await me.json('status', 'lab');
  return names.flatMap((name) => ['--confirm', `${name}@${generation}`]);
}

export function tryRestore(me, snapshot, ...flags) {
  return me.keelson('snapshot', 'restore', 'lab', '--snapshot', snapshot, '--yes', ...flags);
}

export async function restore(me, snapshot, ...flags) {
  const result = await tryRestore(me, snapshot, ...flags, ...(await confirming(me, 'cluster/lab')));
  succeeded(result);
  return result.stderr;
}

export async function rotate(me, kind, ...flags) {
  return succeeded(await me.keelson('rotate', kind, 'lab', '--yes', ...flags));
}

export async function loseHome(me) {
  await stopEngine(me.home, { force: true });
  rmSync(me.home.directory, { recursive: true, force: true });
}

/** The flags that give the key, from a file outside the home. */
export async function recoveryKeyOf(me) {
  const { stdout } = await me.keelson('snapshot', 'key', 'lab');
  return ['--recovery-key-file', me.write('recovery-key', stdout)];
}

/** Returns all that it printed. */
export async function recover(me, ...flags) {
  const result = await me.keelson('recover', '--yes', ...me.file(), ...flags);
  return `${result.stderr}${succeeded(result)}`;
}

export function etcdctl(host, command) {
  const keys =
    '--cacert /etc/keelson/etcd/ca.crt --cert /etc/keelson/etcd/etcd.crt --key /etc/keelson/etcd/etcd.key';
  return on(host, `/opt/keelson/etcd-*/bin/etcdctl ${keys} --endpoints https://127.0.0.1:2379 ${command}`);
}

export async function trustRebuilt(me, host) {
  const fingerprint = await on(host, "ssh-keygen -lf /etc/ssh/ssh_host_ed25519_key.pub | cut -d ' ' -f 2");
  succeeded(await me.keelson('trust', 'lab', host, '--fingerprint', fingerprint));
}
