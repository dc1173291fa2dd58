// The script always gets a mirror on loopback here, so that it never dials upstream.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, it, onTestFinished } from 'vitest';
import fluxReleases from '../../shared/parts/flux/releases.json' with { type: 'json' };
import { NEWEST_MINOR, nextMinor, VERSION_TABLE } from '../../shared/spec/version-table.ts';
import { launch } from '../support/lab.ts';

const RAW = '/raw.githubusercontent.com';
const DATES = `${RAW}/kubernetes/website/main/data/releases`;
const ROWS = Object.entries(VERSION_TABLE);
const NEWEST = VERSION_TABLE[NEWEST_MINOR];
const REPOSITORIES = {
  etcd: 'etcd-io/etcd',
  containerd: 'containerd/containerd',
  runc: 'opencontainers/runc',
  cni_plugins: 'containernetworking/plugins',
  kube_router: 'cloudnativelabs/kube-router',
  coredns: 'coredns/coredns',
  flannel: 'flannel-io/flannel',
  calico: 'projectcalico/calico',
  metrics_server: 'kubernetes-sigs/metrics-server',
  local_path: 'rancher/local-path-provisioner',
};

const refsPath = (repository) => `/github.com/${repository}.git/info/refs`;
const imagePath = (name) => `${RAW}/docker-library/official-images/master/library/${name}`;
const constantsPath = (patch) =>
  `${RAW}/kubernetes/kubernetes/v${patch}/cmd/kubeadm/app/constants/constants.go`;
const refs = (...versions) =>
  versions.map((version) => `003f${'0'.repeat(40)} refs/tags/v${version}\n`).join('');
const dates = (key, rows) =>
  `${key}:\n${rows.map(([minor, row]) => `- release: ${minor}\n  endOfLifeDate: ${row.endOfSupport}\n`).join('')}`;
const later = (version, by = 1) => version.replace(/\d+$/, (patch) => String(Number(patch) + by));

/** Upstream's files as they would be if the table were current. */
function current() {
  const files = {
    '/dl.k8s.io/release/stable.txt': `v${NEWEST.newestPatch}`,
    [`${DATES}/schedule.yaml`]: dates('schedules', ROWS.slice(-3)),
    [`${DATES}/eol.yaml`]: dates('branches', ROWS.slice(0, -3)),
    [refsPath('fluxcd/flux2')]: refs(...fluxReleases.map(({ flux }) => flux)),
    [imagePath('haproxy')]: `Tags: ${NEWEST.haproxy}, lts\n\nTags: ${NEWEST.haproxy}-alpine\n`,
    [imagePath('traefik')]: `Tags: v${NEWEST.traefik}, latest\n`,
    [imagePath('busybox')]: `Tags: ${NEWEST.busybox}-glibc, glibc\n\nTags: latest, ${NEWEST.busybox}\n`,
  };
  for (const [minor, row] of ROWS) {
    files[`/dl.k8s.io/release/stable-${minor}.txt`] = `v${row.newestPatch}\n`;
    files[constantsPath(row.newestPatch)] = `\tPauseVersion = "${row.pause}"\n`;
  }
  for (const [column, repository] of Object.entries(REPOSITORIES))
    files[refsPath(repository)] = refs(...ROWS.map(([, row]) => row[column]));
  return files;
}

async function check(changes = {}) {
  const files = { ...current(), ...changes };
  const server = createServer(({ url }, response) => {
    const text = files[url.split('?')[0]];
    response.writeHead(text === undefined ? 404 : 200).end(text);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const mirror = `http://127.0.0.1:${server.address().port}/`;
  return launch(process.execPath, ['scripts/check-versions.mjs', '--mirror', mirror]).done;
}

it('passes a current table, despite a release candidate or a newer minor of a program', async () => {
  const runc = refs(NEWEST.runc, `${later(NEWEST.runc)}-rc.1`, '99.0.0');
  expect(await check({ [refsPath(REPOSITORIES.runc)]: runc })).toEqual({
    code: 0,
    stdout: 'Note: runc has a newer minor, at 99.0.0.\nThe table agrees with upstream.\n',
    stderr: '',
  });
});

it('names each difference, and exits 1', async () => {
  const [next, patch] = [nextMinor(NEWEST_MINOR), later(NEWEST.newestPatch)];
  const [[oldest, old]] = ROWS;
  const { code, stdout } = await check({
    '/dl.k8s.io/release/stable.txt': `v${next}.0`,
    [`/dl.k8s.io/release/stable-${NEWEST_MINOR}.txt`]: `v${patch}`,
    [constantsPath(patch)]: 'PauseVersion = "9.9"',
    [`${DATES}/eol.yaml`]: dates('branches', [
      [oldest, { endOfSupport: '2030-01-01' }],
      ...ROWS.slice(0, -3),
    ]),
    [refsPath(REPOSITORIES.calico)]: refs(later(old.calico, 100), ...ROWS.map(([, row]) => row.calico)),
    [imagePath('traefik')]: 'Tags: v1.0.0\n',
  });

  expect(stdout.trim().split('\n')).toEqual([
    `Kubernetes ${next}.0 is out, and the table has no row for ${next}.`,
    `${oldest}: endOfSupport is ${old.endOfSupport}, and upstream has 2030-01-01.`,
    `${NEWEST_MINOR}: newestPatch is ${NEWEST.newestPatch}, and upstream has ${patch}.`,
    `${NEWEST_MINOR}: pause is ${NEWEST.pause}, and upstream has 9.9.`,
    `${oldest}: calico is ${old.calico}, and upstream has ${later(old.calico, 100)}.`,
    expect.stringContaining(`traefik is ${NEWEST.traefik}, and upstream has no `),
    'Differences: 6.',
  ]);
  expect(code).toBe(1);
});

it.for([
  [refsPath(REPOSITORIES.etcd), undefined, 'answered 404'],
  [refsPath(REPOSITORIES.etcd), '<html>Sign in</html>', 'names no version'],
  [`${DATES}/schedule.yaml`, '', 'has no list of releases'],
])('exits 2 where %s is %j', async ([path, text, message]) => {
  expect(await check({ [path]: text })).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
});
