import { expect, it } from 'vitest';
import { hostChanges } from '../../../shared/host/drift.ts';
import { packagesFor } from '../../../shared/host/packages.ts';
import { contentOf, digestsOf, factsOf, holding, nodeOf, render, specWith } from '../../support/fixtures.ts';

const OPTIONAL = ['conntrack', 'nft', 'ethtool'];
const missingCommands = ['iptables', 'iptables-save', 'ipset', ...OPTIONAL];
const mode = (name) => ({ services: { kubeproxy: { extra_args: { 'proxy-mode': name } } } });

it.each([
  ['a minimal Debian', { packageManager: 'apt-get', missingCommands }, {}, ['iptables', 'ipset']],
  ['Amazon Linux', { packageManager: 'dnf', missingCommands }, {}, ['iptables-nft', 'ipset']],
  [
    'an old minor on SUSE',
    { packageManager: 'zypper', missingCommands: OPTIONAL },
    { kubernetes_version: '1.31.1' },
    ['conntrack-tools'],
  ],
  [
    'the nftables mode',
    { packageManager: 'apt-get', missingCommands: OPTIONAL },
    mode('nftables'),
    ['nftables'],
  ],
  ['VMware', { packageManager: 'dnf', missingCommands: OPTIONAL, has: ['vmxnet3'] }, {}, ['ethtool']],
  [
    'another network',
    { packageManager: 'apt-get', missingCommands: ['ipset'], missingModules: ['vxlan', 'ip_set', 'ip_vs'] },
    { network: { plugin: 'none' } },
    [],
  ],
  [
    'Rocky 10',
    {
      packageManager: 'dnf',
      kernelRelease: '6.12.0-55.el10.x86_64',
      missingModules: ['br_netfilter', 'xt_conntrack'],
      has: ['selinux', 'selinuxEnforcing'],
    },
    {},
    ['kernel-modules-extra-6.12.0-55.el10.x86_64', 'container-selinux'],
  ],
  [
    'Ubuntu',
    {
      packageManager: 'apt-get',
      os: 'Ubuntu 24.04',
      kernelRelease: '6.8.0-1-raspi',
      missingModules: ['vxlan'],
    },
    {},
    ['linux-modules-extra-6.8.0-1-raspi'],
  ],
])('installs what %s lacks and needs', (_, facts, fields, packages) => {
  expect(packagesFor(render(specWith(fields), 'n1', facts).lacks)).toEqual(packages);
});

it('has nothing left to change once the policy for SELinux has been installed', () => {
  const spec = specWith();
  const before = render(spec, 'n1', { packageManager: 'dnf', has: ['selinux', 'selinuxEnforcing'] });
  expect(contentOf(before, '/etc/keelson/keelson-containerd/config.toml')).toContain('enable_selinux = true');
  const facts = factsOf(nodeOf(spec), {
    ...holding(before),
    has: ['selinux', 'selinuxEnforcing', 'containerPolicy'],
  });
  expect(hostChanges(render(spec, 'n1', facts), digestsOf(before), facts)).toEqual([]);
});
