import { expect, it } from 'vitest';
import { labelsOf } from '../../../shared/spec/schema.ts';
import { parseSpec } from '../../../shared/validate/parse.ts';

const HEAD = 'nodes: [{address: 192.0.2.1, user: ops, role: [etcd, controlplane, worker]}]\n';
const PROVIDER = `${HEAD}authentication:\n  oidc:\n    issuer_url: https://id.example.com/\n    client_id: 12345\n`;
const binding = (fields) =>
  `${PROVIDER}    bindings:\n      - group: Shop, Berlin\n        role: Edit\n${fields}`;
const errorsOf = (text) =>
  parseSpec(text).problems.flatMap(({ severity, line, message }) =>
    severity === 'error' ? `${line}: ${message}` : [],
  );

it("keeps an issuer's last slash and a group's comma, which tokens have to match", () => {
  expect(parseSpec(binding('        namespaces: shop, blog\n')).spec.authentication.oidc).toMatchObject({
    issuer_url: 'https://id.example.com/',
    client_id: '12345',
    bindings: [{ group: 'Shop, Berlin', role: 'edit', namespaces: ['shop', 'blog'] }],
  });
});

it.for([
  [binding(''), /^7: Say where/],
  [binding('        namespaces: []\n'), /^7: Say where/],
  [binding('        namespaces:\n'), /^7: Say where/],
  [binding('        namespaces: [shop]\n        cluster_wide: true\n'), /^7: Say where/],
  [binding('        namespaces: [kube-system]\n'), /^9: .*has the whole cluster/],
  [binding('        namespaces: [Shop]\n'), /^9: Must be the name of a namespace/],
  [PROVIDER.replace('https', 'http'), /^4: .*https/],
  [PROVIDER.replace('com/', 'com/.well-known/openid-configuration'), /^4: Give the issuer itself/],
  [`${PROVIDER}authorization: {mode: none}\n`, /^3: Without RBAC/],
  [
    `${PROVIDER}services: {kube-api: {extra_args: {oidc-groups-claim: a}}}\n`,
    /^6: .*beside authentication.oidc/,
  ],
  [`${HEAD}labels: {team: a}\nagent: {labels: [{label: team, value: b}]}\n`, /^3: It is under "labels" too/],
])('refuses what would grant more than it says, or stop the API server: %#', ([text, error]) => {
  expect(errorsOf(text)).toEqual([expect.stringMatching(error)]);
});

it("joins a cluster's labels with its agent's", () => {
  const { spec } = parseSpec(
    `${HEAD}labels: {team: a, gpu: }\nagent: {labels: [{label: site, value: north}]}\n`,
  );

  expect(labelsOf(spec)).toEqual({ team: 'a', gpu: '', site: 'north' });
});
