import { generateKeyPairSync } from 'node:crypto';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import ssh2 from 'ssh2';
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { checkSpecFile } from '../../../cli/spec/parse-file.ts';
import { loadSpecFile } from '../../../cli/spec/spec-file.ts';
import { maskSecrets, secretsOf } from '../../../shared/spec/secrets.ts';
import { parseSpec } from '../../../shared/validate/parse.ts';
import { parseResolvedSpec, sshIdentityOf } from '../../../shared/validate/resolved.ts';
import { ONE_NODE, specOf } from './fixtures.ts';

const key = ssh2.utils.generateKeyPairSync('ecdsa', { bits: 256 });
const encrypted = ssh2.utils.generateKeyPairSync('ecdsa', {
  bits: 256,
  passphrase: 'open sesame',
  cipher: 'aes256-ctr',
  rounds: 1,
});
const pkcs8 = generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' }).toString();
const keyLine = key.private.split('\n')[2] as string;

describe('masking', () => {
  const text = `${ONE_NODE}    ssh_key: ${JSON.stringify(key.private)}
ssh_key_passphrase: hidden1
private_registries: [{url: a, user: b, password: hidden2}]
proxy: {https_proxy: "http://a:hidden3@b:3128"}
services:
  etcd: {extra_env: [AWS_SECRET_ACCESS_KEY=hidden4, "ALL_PROXY=socks5://a:hidden5@b", TZ=UTC]}
  kube-api: {extra_args: {oidc-issuer-url: "https://a:hidden6@b", token-auth-file: /t, enable-bootstrap-token-auth: true}}`;

  it('hides every secret and nothing else, in a copy', () => {
    const spec = specOf(text);
    const masked = maskSecrets(spec);
    expect(JSON.stringify(masked)).not.toMatch(/hidden|PRIVATE/);
    expect(masked.services.etcd.extra_env).toContain('TZ=UTC');
    expect(masked.services['kube-api'].extra_args).toMatchObject({
      'token-auth-file': '/t',
      'enable-bootstrap-token-auth': 'true',
    });
    expect(secretsOf(spec)).toEqual(
      expect.arrayContaining([key.private, ...[1, 2, 3, 4, 5, 6].map((n) => `hidden${n}`)]),
    );
  });

  it.each([
    `ssh_key_path: ${JSON.stringify(key.private)}`,
    `ssh_key: {file: ${JSON.stringify(key.private)}}`,
    `trusted_ca: ${JSON.stringify(key.private)}`,
    `cluster_name: ${keyLine}`,
    `${keyLine}: x`,
    `    labels: {"${keyLine}": x}`,
    `ssh_key: |\n${key.private}`,
  ])('does not repeat a key pasted in the wrong place (%#)', (added) => {
    const result = parseSpec(ONE_NODE + added);
    expect(result.problems).not.toEqual([]);
    expect(JSON.stringify(result).toLowerCase()).not.toContain(keyLine.slice(0, 20).toLowerCase());
  });
});

describe('on the server', () => {
  const document = (fields: object): object => ({ ...specOf(ONE_NODE), ...fields });

  it("prefers a host's own key", () => {
    const { spec } = parseResolvedSpec(document({ ssh_key: key.private, ssh_key_passphrase: 'open sesame' }));
    expect(spec && sshIdentityOf(spec, {}).privateKey).toBe(key.private);
    expect(spec && sshIdentityOf(spec, { ssh_key: encrypted.private })).toEqual({
      privateKey: encrypted.private,
      passphrase: 'open sesame',
    });
  });

  it.each([
    [{}, 'required'],
    [{ ssh_key: { env: 'HOME' } }, 'no references'],
    [{ ssh_key_path: 'key' }, 'no files'],
    [{ ssh_key: '********' }, 'mask'],
    [{ ssh_key: key.private.replace(keyLine, '') }, 'cannot be decoded'],
    [{ ssh_key: encrypted.private, ssh_key_passphrase: 'wrong' }, 'does not decrypt'],
  ])('refuses a spec without a usable key (%#)', (fields, words) => {
    expect(parseResolvedSpec(document(fields))).toMatchObject({
      ok: false,
      problems: [{ message: expect.stringContaining(words) }],
    });
  });
});

describe('files', () => {
  let home: string;
  const write = (name: string, text: string): string => {
    writeFileSync(join(home, name), text);
    return join(home, name);
  };

  beforeEach(() => {
    home = mkdtempSync(join(tmpdir(), 'keelson-spec-'));
    mkdirSync(join(home, '.ssh'));
    vi.stubEnv('HOME', home);
    vi.stubEnv('SSH_AUTH_SOCK', '');
  });

  afterEach(() => {
    vi.unstubAllEnvs();
    rmSync(home, { recursive: true });
  });

  it('checks offline without following paths or references', async () => {
    const file = write(
      'c.yml',
      `${ONE_NODE}ssh_key_path: gone\nssh_key_passphrase: hidden\ntrusted_ca: {file: gone}`,
    );
    const result = await checkSpecFile(file);
    expect(result.problems).toEqual([]);
    expect(JSON.stringify(result)).not.toContain('hidden');
  });

  it('resolves references and paths into a spec that the server accepts', async () => {
    write('key', encrypted.private.replaceAll('\n', '\r\n'));
    write('password', 'pass word\r\n');
    vi.stubEnv('PHRASE', 'open sesame');
    const { problems, spec } = await loadSpecFile(
      write(
        'c.yml',
        `${ONE_NODE}ssh_key_path: ./key\nssh_key_passphrase: {env: PHRASE}\nprivate_registries: [{url: a, user: b, password: {file: ~/password}}]`,
      ),
    );
    expect(problems).toEqual([]);
    expect(spec).toMatchObject({
      ssh_key: encrypted.private,
      private_registries: [{ password: 'pass word' }],
    });
    const { ok: isAccepted, problems: refusals, spec: accepted } = parseResolvedSpec(spec);
    expect([isAccepted, refusals, accepted]).toStrictEqual([true, [], spec]);
  });

  it('falls back to the default keys', async () => {
    const file = write('c.yml', ONE_NODE);
    expect((await loadSpecFile(file)).problems).toMatchObject([{ path: 'ssh_key_path' }]);
    write('.ssh/id_ecdsa', key.private);
    expect((await loadSpecFile(file)).spec?.ssh_key).toBe(key.private);
  });

  it('sends a key that many nodes name only once', async () => {
    write('key', key.private);
    const { ok, spec } = await loadSpecFile(
      write(
        'c.yml',
        `${ONE_NODE}    ssh_key_path: key\n  - {address: b, user: ops, role: worker, ssh_key_path: key}`,
      ),
    );
    expect(ok).toBe(true);
    expect(JSON.stringify(spec).split(keyLine)).toHaveLength(2);
    expect(parseResolvedSpec(spec).ok).toBe(true);
  });

  it.each([
    ['missing', undefined, 'no such file'],
    ['empty', '\n', 'empty'],
    ['public', key.public, 'public key'],
    ['encrypted', encrypted.private, 'ssh_key_passphrase'],
    ['PKCS#8', pkcs8, 'PKCS#8'],
  ])('names the line of a key that is %s', async (_, contents, words) => {
    if (contents) write('key', contents);
    expect((await loadSpecFile(write('c.yml', `${ONE_NODE}    ssh_key_path: key`))).problems).toEqual([
      { severity: 'error', path: 'nodes[0].ssh_key_path', line: 5, message: expect.stringContaining(words) },
    ]);
  });

  it('names a variable that is not set', async () => {
    const { problems } = await loadSpecFile(write('c.yml', `${ONE_NODE}ssh_key: {env: KEELSON_UNSET}`));
    expect(problems).toMatchObject([
      { path: 'ssh_key', line: 5, message: expect.stringContaining('KEELSON_UNSET') },
    ]);
  });

  it('refuses a spec that is missing or too large', async () => {
    expect((await checkSpecFile(join(home, 'gone'))).problems[0]?.message).toContain('no such file');
    expect((await checkSpecFile(write('c.yml', '#'.repeat(2 ** 20 + 1)))).problems[0]?.message).toContain(
      '1 MiB',
    );
  });
});
