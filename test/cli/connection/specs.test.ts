import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { checkSpecFile } from '../../../cli/spec/parse-file.ts';
import { loadSpecFile } from '../../../cli/spec/spec-file.ts';
import { LOCAL_CONNECTION_FIELDS } from '../../../shared/spec/blocks/agent.ts';
import { parseResolvedSpec } from '../../../shared/validate/resolved.ts';
import { folderWith, HOST, kubeconfig, OTHER_PAIR, PAIR, V1 } from './fixtures.ts';

const exec = { api_version: V1, command: './plugin' };
const plugin = '#!/bin/sh\n: > "$0.ran"';

describe('the CLI', () => {
  beforeEach(() => {
    for (const name of Object.keys(process.env)) if (name.startsWith('KUBE_')) vi.stubEnv(name, '');
  });
  afterEach(() => void vi.unstubAllEnvs());

  it('loads a spec that the server accepts, with no SSH key', async () => {
    const folder = folderWith({ config: kubeconfig(), spec: { connection: { configPath: 'config' } } });
    vi.stubEnv('HOME', folder);
    const { problems, spec } = await loadSpecFile(join(folder, 'spec'));
    expect(problems).toEqual([]);
    expect(spec?.connection).toStrictEqual({ host: HOST, token: 'file-token' });
    expect(parseResolvedSpec(spec).ok).toBe(true);
  });

  it('fills an empty connection from variables', async () => {
    vi.stubEnv('KUBE_HOST', HOST);
    const { spec } = await loadSpecFile(join(folderWith({ spec: 'connection: {}' }), 'spec'));
    expect(spec?.connection).toEqual({ host: HOST });
  });

  it('reports a problem at its line', async () => {
    const folder = folderWith({ spec: 'cluster_name: edge\nconnection:\n  config_path: gone\n' });
    expect((await loadSpecFile(join(folder, 'spec'))).problems).toMatchObject([
      { path: 'connection.config_path', line: 3 },
    ]);
  });

  it('runs no plugin in place of a token that could not be read', async () => {
    const folder = folderWith({
      plugin,
      spec: { connection: { host: HOST, token: { file: 'gone' }, exec } },
    });
    expect((await loadSpecFile(join(folder, 'spec'))).problems).toMatchObject([{ path: 'connection.token' }]);
    expect(existsSync(join(folder, 'plugin.ran'))).toBe(false);
  });

  it('validates without reading a file or running a plugin', async () => {
    const folder = folderWith({ plugin, spec: { connection: { config_path: 'gone', exec } } });
    expect((await checkSpecFile(join(folder, 'spec'))).problems).toEqual([]);
    expect(existsSync(join(folder, 'plugin.ran'))).toBe(false);
  });
});

describe('the server', () => {
  const problemsOf = (fields: object) =>
    parseResolvedSpec({ connection: { host: HOST, ...fields } }).problems;

  it.each(LOCAL_CONNECTION_FIELDS)('refuses %s', (field) => {
    expect(problemsOf({ [field]: { exec, config_paths: ['x'] }[field] ?? 'x' })).toMatchObject([
      {
        severity: 'error',
        path: `connection.${field}`,
        message: expect.stringContaining('the server reads no files and runs no commands'),
      },
    ]);
  });

  const broken = (pem: string): string => pem.replace(/\n.{20}/, '\nAAAA');

  it.each([
    ['no host', { host: undefined }, 'host'],
    ['a host without a scheme', { host: '127.0.0.1:6443' }, 'host'],
    ['another scheme', { host: 'unix:///socket' }, 'host'],
    ['credentials in the host', { host: 'https://me@127.0.0.1' }, 'host'],
    ['a query', { host: `${HOST}/?a` }, 'host'],
    ['a token with basic authentication', { token: 't', username: 'u', password: 'p' }, 'token'],
    ['a password alone', { password: 'p' }, 'username'],
    ['a user name alone', { username: 'u' }, 'password'],
    ['a CA with insecure', { insecure: true, cluster_ca_certificate: PAIR.certificate }, 'insecure'],
    ['a broken CA', { cluster_ca_certificate: broken(PAIR.certificate) }, 'cluster_ca_certificate'],
    ['a key alone', { client_key: PAIR.key }, 'client_certificate'],
    ['a broken key', { client_certificate: PAIR.certificate, client_key: broken(PAIR.key) }, 'client_key'],
    ['a key that is not PEM, once', { client_certificate: PAIR.certificate, client_key: 'x' }, 'client_key'],
    [
      "another certificate's key",
      { client_certificate: PAIR.certificate, client_key: OTHER_PAIR.key },
      'client_key',
    ],
  ])('refuses %s', (_title, fields, field) => {
    expect(problemsOf(fields)).toMatchObject([{ severity: 'error', path: `connection.${field}` }]);
  });

  it.each([
    ['no credential', {}],
    ['a path after the host', { host: `${HOST}/k8s/clusters/c-1`, token: 't' }],
    ['a certificate with its key', { client_certificate: PAIR.certificate, client_key: PAIR.key }],
  ])('accepts %s', (_title, fields) => {
    expect(problemsOf(fields)).toEqual([]);
  });
});
