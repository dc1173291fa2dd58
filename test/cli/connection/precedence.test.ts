import { delimiter, join } from 'node:path';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { resolveConnection } from '../../../cli/connection/resolve.ts';
import { SEEDED } from '../../support/fixtures.ts';
import { folderWith, kubeconfig } from './fixtures.ts';

const RUNS = { ...SEEDED, numRuns: 200 };

/** Where a value is given. Each place gives its own name, so that the result shows which one won. */
const places = fc.record({
  spec: fc.boolean(),
  variable: fc.constantFrom('set', 'empty', 'unset'),
  file: fc.boolean(),
});
type Places = { spec: boolean; variable: string; file: boolean };
type Place = keyof Places;

const FIELDS = {
  host: { variable: 'KUBE_HOST', key: 'server', prefix: 'https://' },
  tls_server_name: { variable: 'KUBE_TLS_SERVER_NAME', key: 'tls-server-name', prefix: '' },
  proxy_url: { variable: 'KUBE_PROXY_URL', key: 'proxy-url', prefix: 'http://' },
  token: { variable: 'KUBE_TOKEN', key: 'token', prefix: '' },
  username: { variable: 'KUBE_USER', key: 'username', prefix: '' },
  password: { variable: 'KUBE_PASSWORD', key: 'password', prefix: '' },
};

function winnerOf(given: Places, order: Place[]): Place | undefined {
  return order.find((place) => given[place] === true || given[place] === 'set');
}

function variableOf({ variable }: Places, value: string): string | undefined {
  return { set: value, empty: '' }[variable];
}

it('takes each field from the spec, then its variable, then the file; but a proxy from the file first', () => {
  const everyField = fc.record(Object.fromEntries(Object.keys(FIELDS).map((field) => [field, places])));
  fc.assert(
    fc.property(everyField, (chosen) => {
      const [spec, env, file, expected] = [{ config_path: 'config' }, {}, { server: '' }, {}];
      for (const [field, { variable, key, prefix }] of Object.entries(FIELDS)) {
        const given = chosen[field];
        if (given.spec) spec[field] = `${prefix}spec`;
        env[variable] = variableOf(given, `${prefix}variable`);
        if (given.file) file[key] = `${prefix}file`;
        const winner = winnerOf(
          given,
          field === 'proxy_url' ? ['file', 'spec', 'variable'] : ['spec', 'variable', 'file'],
        );
        if (winner) expected[field] = prefix + winner;
      }
      const { connection } = resolveConnection(spec, folderWith({ config: kubeconfig(file, file) }), env);
      expect(connection).toStrictEqual(expected);
    }),
    RUNS,
  );
});

it('prefers one file to a list, wherever each is named', () => {
  const names = ['path-spec', 'path-variable', 'paths-spec', 'paths-variable'];
  const folder = folderWith(Object.fromEntries(names.map((token) => [token, kubeconfig({ token })])));
  fc.assert(
    fc.property(fc.subarray(names, { minLength: 1 }), (given) => {
      const at = (name: string) => (given.includes(name) ? join(folder, name) : undefined);
      const { connection } = resolveConnection(
        { config_path: at('path-spec'), config_paths: [at('paths-spec')].filter(Boolean) },
        folder,
        { KUBE_CONFIG_PATH: at('path-variable'), KUBE_CONFIG_PATHS: at('paths-variable') },
      );
      expect(connection.token).toBe(given[0]);
    }),
    RUNS,
  );
});

it('merges a list with the earliest definition winning, and then applies the context options', () => {
  const name = fc.constantFrom('a', 'b');
  const optionalName = fc.option(name, { nil: undefined });
  const anyFile = fc.record({
    current: optionalName,
    contexts: fc.dictionary(name, fc.record({ cluster: name, user: name })),
    clusters: fc.subarray(['a', 'b']),
    users: fc.subarray(['a', 'b']),
  });
  const complete = {
    current: 'a',
    contexts: { a: { cluster: 'a', user: 'b' }, b: { cluster: 'b', user: 'a' } },
    clusters: ['a', 'b'],
    users: ['a', 'b'],
  };
  fc.assert(
    fc.property(
      fc.array(anyFile, { maxLength: 3 }),
      optionalName,
      optionalName,
      optionalName,
      (earlier, context, cluster, user) => {
        const files = [...earlier, complete];
        const documents = files.map((file, index) => ({
          'current-context': file.current,
          contexts: Object.entries(file.contexts).map(([name, context]) => ({ name, context })),
          clusters: file.clusters.map((name) => ({ name, cluster: { server: `https://${name}${index}` } })),
          users: file.users.map((name) => ({ name, user: { token: `${name}${index}` } })),
        }));
        const folder = folderWith(Object.fromEntries(documents.entries()));

        const result = resolveConnection({}, '/', {
          KUBE_CONFIG_PATHS: files.map((_, index) => join(folder, `${index}`)).join(delimiter),
          KUBE_CTX: context,
          KUBE_CTX_CLUSTER: cluster,
          KUBE_CTX_AUTH_INFO: user,
        });

        const contextName = context ?? files.find((file) => file.current).current;
        const chosen = files.find((file) => file.contexts[contextName]).contexts[contextName];
        const earliest = (list: 'clusters' | 'users', name: string) =>
          `${name}${files.findIndex((file) => file[list].includes(name))}`;
        expect(result).toEqual({
          findings: [],
          connection: {
            host: `https://${earliest('clusters', cluster ?? chosen.cluster)}`,
            token: earliest('users', user ?? chosen.user),
          },
        });
      },
    ),
    RUNS,
  );
});
