import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parseAllDocuments, stringify } from 'yaml';
import { yamlDocuments } from '../../../../shared/base/yaml.ts';
import { agentObjects } from '../../../../shared/parts/agent/objects.ts';
import { parseSpec } from '../../../../shared/validate/parse.ts';
import { parseResolvedSpec } from '../../../../shared/validate/resolved.ts';

const connection = { host: 'https://192.0.2.1:6443', token: 'a-token' };
const linked = (agent, more = {}) => parseSpec(stringify({ connection, agent, ...more }));
const objectsOf = (agent, more) => {
  const { spec, problems } = linked(agent, more);
  expect(problems).toEqual([]);
  return agentObjects(spec, spec.agent, 'id');
};

describe('the spec of a linked cluster', () => {
  it("reads Pulumi's spelling, and leaves the names of variables alone", () => {
    const { spec } = linked({
      agentEnv: { httpsProxy: 'x', PORT: 80 },
      labels: [{ label: 'myTier', value: 1 }],
    });
    expect(spec.agent).toMatchObject({
      agent_env: { httpsProxy: 'x', PORT: '80' },
      labels: [{ label: 'myTier', value: '1' }],
      timeout: '10m',
    });
  });

  it('has no problem when the server reads it again with its defaults', () => {
    expect(parseResolvedSpec(linked({}).spec).problems).toEqual([]);
  });

  it.each([
    [{ timeout: '10' }, 'agent.timeout', 'Must be a duration'],
    [{ labels: [{ label: 'a/b' }] }, 'agent.labels[0].label', 'Must be 1 to 63'],
    [{ labels: [{ label: 'a' }, { label: 'a' }] }, 'agent.labels[1].label', 'Duplicate'],
    [{ agent_env: { KEELSON_RUNTIME_ID: 'x' } }, 'agent.agent_env.KEELSON_RUNTIME_ID', 'Keelson sets'],
    [{ endpoint: 'http://192.0.2.2' }, 'agent.endpoint', 'https://'],
    [{ listen: '0.0.0.0:7443' }, 'agent.listen', 'Also set agent.endpoint'],
    [{ externally_managed: true }, 'agent.externally_managed', 'leave out'],
  ])('refuses %j', (agent, path, message) => {
    expect(linked(agent).problems).toMatchObject([
      { severity: 'error', path, message: expect.stringContaining(message) },
    ]);
  });

  it('warns of what only a built cluster uses', () => {
    expect(linked({}, { dns: { provider: 'none' } }).problems).toMatchObject([
      { severity: 'warning', path: 'dns' },
    ]);
  });

  it.each([
    { config_path: '/etc/passwd' },
    { exec: { api_version: 'client.authentication.k8s.io/v1', command: 'id' } },
  ])('is refused by the server if it names %j', (local) => {
    expect(parseResolvedSpec({ connection: { ...connection, ...local } }).ok).toBe(false);
  });
});

describe("the agent's objects", () => {
  it('do not depend on the labels', () => {
    expect(objectsOf({ labels: [{ label: 'env', value: 'prod' }] })).toEqual(objectsOf({}));
  });

  it('hold a program that fits a ConfigMap', () => {
    const { data } = objectsOf({}).find(({ kind }) => kind === 'ConfigMap');
    expect(Buffer.byteLength(data['agent.mjs'])).toBeLessThan(900 * 1024);
  });

  it('keep any variable as it is, in a Secret', () => {
    const { spec } = linked({});
    fc.assert(
      fc.property(fc.string({ unit: 'grapheme', minLength: 1 }), (value) => {
        const secrets = agentObjects(spec, { ...spec.agent, agent_env: { NAME: value } }, 'id').filter(
          ({ kind }) => kind === 'Secret',
        );
        const [secret] = parseAllDocuments(yamlDocuments(secrets), { version: '1.1' });
        expect(Buffer.from(secret.toJS().data.NAME, 'base64').toString()).toBe(value);
      }),
      { seed: 4 },
    );
  });

  it("take the image from the default registry, with that registry's login alone", () => {
    const private_registries = [
      { url: 'other.test', user: 'a', password: 'not-this' },
      { url: 'registry.test', user: 'b', password: 'but-this', is_default: true },
    ];
    const objects = objectsOf({}, { private_registries });
    expect(objects.at(-1).spec.template.spec.containers[0].image).toMatch(/^registry\.test\/library\/node:/);
    const login = objects.find(({ type }) => type === 'kubernetes.io/dockerconfigjson');
    expect(JSON.parse(atob(login.data['.dockerconfigjson']))).toEqual({
      auths: { 'registry.test': { username: 'b', password: 'but-this' } },
    });
  });
});
