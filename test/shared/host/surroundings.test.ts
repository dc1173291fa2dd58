// The inspection runs in real bash, on a folder that stands for a host's root.
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { dropInNotes, hindrancesOf } from '../../../shared/host/hindrances.ts';
import { surroundingsInspection } from '../../../shared/host/surroundings.ts';
import { readSurroundings, surroundingsSchema } from '../../../shared/model/surroundings.ts';
import { restrain } from '../../../shared/plan/deferral.ts';
import { checkRoutesAndResolvers } from '../../../shared/plan/preflight-routes.ts';
import { inspectionWarnings } from '../../../shared/plan/warnings.ts';
import { factsOf, nodeOf, specWith } from '../../support/fixtures.ts';

const ETC = '/etc/systemd/system';
const KUBEADM = '/usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf';
const REPLACING = '[Service]\nExecStart=\nExecStart=/usr/bin/kubelet\n';

function inspect(files, { spec = specWith(), name = 'n1', facts = {} } = {}) {
  const root = mkdtempSync(join(tmpdir(), 'keelson-root-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const [path, content] of Object.entries({ '/etc/resolv.conf': '', '/state/owner': '', ...files })) {
    mkdirSync(dirname(root + path), { recursive: true });
    if (typeof content === 'object') symlinkSync(content.link, root + path);
    else writeFileSync(root + path, content);
  }
  const node = nodeOf(spec, name);
  const input = `STATE=${root}/state\n${surroundingsInspection(spec, node, root)}`;
  const output = execFileSync('bash', [], { input, encoding: 'utf8' });
  const all = (fact) => [...output.matchAll(new RegExp(`^${fact} (.*)`, 'gm'))].map(([, value]) => value);
  const surroundings = surroundingsSchema.parse(readSurroundings(all));
  const host = { spec, node, facts: factsOf(node, { surroundings, ...facts }) };
  return { ...host, output, causes: hindrancesOf(host).map(({ cause }) => cause) };
}

describe("what overrides Keelson's units", () => {
  it.each([
    [KUBEADM, REPLACING, "overrides ExecStart of Keelson's kubelet.service"],
    [`${ETC}/etcd.service.d/my own.conf`, ' User = nobody\r\n', "overrides User of Keelson's etcd"],
    ['/run/systemd/system/kube-controller-.service.d/a.conf', 'Type=forking', 'kube-controller-manager'],
    [`${ETC}/kube-proxy.service.d/a.conf`, '# ends in \\\nEnvironmentFile=', 'overrides EnvironmentFile'],
    [`${ETC}/keelson-backup.timer.d/a.conf`, 'OnCalendar=', "Keelson's keelson-backup.timer"],
    [`${ETC}/kubelet.service.d/a.conf`, 'EnvironmentFile=/etc/gone', 'names in EnvironmentFile'],
    [`${ETC}/kubelet.service.d/a.conf`, 'ExecStartPre=+/bin/gone -a', 'names in ExecStartPre'],
    [`${ETC}/kubelet.service.d/a.conf`, 'Requires=a.mount \\\n docker.service', 'names in Requires'],
    ['/run/systemd/transient/kubelet.service', REPLACING, "hides Keelson's kubelet.service"],
    ['/etc/systemd/system.control/etcd.service', { link: '/dev/null' }, "hides Keelson's etcd.service"],
  ])('names %s: %j', (path, content, words) => {
    const { causes } = inspect({ [path]: content });
    expect(causes).toEqual([expect.stringContaining(words)]);
    expect(causes[0]).toContain(path);
  });

  it('follows a drop-in to every unit that it applies to, by prefix, type or alias', () => {
    const count = (files) => inspect(files, { name: 'n2' }).causes.length;
    expect(count({ [`${ETC}/keelson-.service.d/a.conf`]: REPLACING })).toBe(3);
    expect(count({ [`${ETC}/service.d/a.conf`]: 'PrivateNetwork=yes' })).toBe(5);
    expect(
      count({
        [`${ETC}/kubelet.service`]: '[Service]',
        [`${ETC}/agent.service`]: { link: 'kubelet.service' },
        [`${ETC}/agent.service.d/a.conf`]: REPLACING,
      }),
    ).toBe(1);
  });

  it.each([
    ['for all services', { '/run/systemd/system/service.d/lxc.conf': 'PrivateNetwork=no\nLoadCredential=' }],
    ['for a role that the host lacks', { [`${ETC}/etcd.service.d/a.conf`]: REPLACING }],
    ['that is masked', { [KUBEADM]: REPLACING, [`${ETC}/kubelet.service.d/10-kubeadm.conf`]: '' }],
    ['that is switched off', { [`${KUBEADM}.off`]: REPLACING, [KUBEADM]: '#ExecStart=\n;User=a' }],
  ])('says nothing of a drop-in %s', (_, files) => {
    const { causes, facts } = inspect(files, { name: 'n2' });
    expect([...causes, ...dropInNotes(facts)]).toEqual([]);
  });

  it('only notes a harmless drop-in, and keeps its values on the host', () => {
    const path = `${ETC}/etcd.service.d/mine.conf`;
    const content = 'Environment=A=hunter2\nEnvironmentFile=-/gone\nUser=etcd\nRequires=docker.service';
    const { causes, facts, output } = inspect({ [path]: content, [`${ETC}/docker.service`]: '' });
    expect(causes).toEqual([]);
    expect(dropInNotes(facts)).toEqual([
      `The drop-in ${path} sets Environment, EnvironmentFile, User, Requires, and is left as it is`,
    ]);
    expect(output).not.toContain('hunter2');
  });

  it('has a scheduled repair warn, leave that unit alone and mend the others', () => {
    const host = inspect({ [KUBEADM]: REPLACING });
    expect(inspectionWarnings(host.spec, [host], undefined, 0)).toEqual([
      { kind: 'UnitOverridden', message: expect.stringContaining(`rm ${KUBEADM} && systemctl`) },
    ]);
    const changes = ['kubelet', 'kube-proxy'].map((subject) => ({ action: 'start', subject }));
    const changing = [{ name: 'n1', roles: host.node.role, changes, hindrances: hindrancesOf(host) }];
    expect(restrain(changing, host.spec, { down: new Set() })).toMatchObject({
      hosts: [{ changes: [{ subject: 'kube-proxy' }] }],
      deferred: [{ subject: 'kubelet', reason: expect.stringContaining(KUBEADM) }],
    });
  });
});

describe('files that a configuration names', () => {
  const dangling = { '/etc/resolv.conf': { link: 'gone' } };

  it('needs /etc/resolv.conf, unless the kubelet reads another file', () => {
    expect(inspect(dangling).causes).toEqual([expect.stringContaining('/etc/resolv.conf is missing')]);
    expect(inspect(dangling, { facts: { nameservers: [], has: ['resolvedUpstream'] } }).causes).toEqual([]);
    const spec = specWith({ services: { kubelet: { extra_args: { 'resolv-conf': '/etc/pods.conf' } } } });
    expect(inspect({ ...dangling, '/etc/pods.conf': '' }, { spec }).causes).toEqual([]);
    expect(inspect({}, { spec }).causes).toEqual([expect.stringContaining('lacks /etc/pods.conf')]);
  });

  it('looks for what a component reads, on the hosts that run it', () => {
    const plugins = [
      { name: 'ImagePolicyWebhook', configuration: { imagePolicy: { kubeConfigFile: '/k' } } },
    ];
    const api = {
      extra_args: {
        'oidc-ca-file': "/etc/it's $(here).pem",
        'token-auth-file': '/etc/tokens',
        'audit-log-path': '/var/log/audit',
        'client-ca-file': '/etc/keelson/kube-apiserver/ca.crt',
      },
      admission_configuration: JSON.stringify({ plugins }),
    };
    const spec = specWith({ services: { 'kube-api': api } });
    expect(inspect({ "/etc/it's $(here).pem": '' }, { spec }).causes).toEqual([
      'It lacks /etc/tokens, which services.kube-api.extra_args.token-auth-file tells kube-apiserver to read.',
      'It lacks /k, which services.kube-api.admission_configuration tells kube-apiserver to read.',
    ]);
    expect(inspect({}, { spec, name: 'n2' }).causes).toEqual([]);
  });
});

describe('routes and resolvers', () => {
  const around = (fields) => ({ surroundings: { absentFiles: [], ...fields } });
  const noRoute = { has: ['noServiceRoute'] };

  it.each([
    [around({ innerRoutes: ['10.42.7.0/24'] }), {}, 'a route to 10.42.7.0/24, inside'],
    [around({ innerRoutes: ['10.42.7.0/24'] }), { network: { plugin: 'none' } }],
    [around({ innerRoutes: ['10.43.0.9'] }), {}, 'a route to 10.43.0.9, inside'],
    [around({ innerRoutes: ['10.43.0.0/16'] }), {}],
    [around({ gateways: ['10.42.0.1'] }), {}, 'the gateway 10.42.0.1'],
    [{ nameservers: ['10.43.0.2'] }, {}, 'the DNS server 10.43.0.2'],
    [{ nameservers: ['10.43.0.10', '192.0.2.53'] }, {}],
    [noRoute, { network: { plugin: 'flannel' } }, 'no route to the Service range'],
    [noRoute, {}],
    [{ nameservers: [] }, {}, 'names no DNS server'],
    [{ nameservers: ['192.0.2.53', '127.0.0.1'] }, {}, '127.0.0.1, which no pod can reach'],
    [{ nameservers: ['127.0.0.1'] }, { dns: { upstreamnameservers: ['192.0.2.53'] } }],
    [{ nameservers: ['127.0.0.1'] }, { dns: { node_selector: { dns: 'yes' } } }],
    [{ nameservers: ['127.0.0.53'], has: ['resolvedUpstream'] }, {}],
  ])('judges %j under %j', (facts, fields, ...words) => {
    const spec = specWith(fields);
    const node = nodeOf(spec, 'n2');
    const found = [...checkRoutesAndResolvers({ spec, node, facts: factsOf(node, facts) })];
    expect(found.map(({ cause }) => cause)).toEqual(words.map((each) => expect.stringContaining(each)));
  });
});
