import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { createAuthority } from '../../../shared/pki/certificates.ts';
import type { Finding } from '../../../shared/spec/problem.ts';

export const PAIR = await createAuthority('one');
export const OTHER_PAIR = await createAuthority('other');
export const HOST = 'https://127.0.0.1:6443';
export const V1 = 'client.authentication.k8s.io/v1';

/** Objects are written as YAML. Every file is executable. */
export function folderWith(files: Record<string, string | object> = {}): string {
  const folder = mkdtempSync(join(tmpdir(), 'keelson-connection-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), typeof content === 'string' ? content : stringify(content), {
      mode: 0o700,
    });
  }
  return folder;
}

export function kubeconfig(user: object = { token: 'file-token' }, cluster: object = {}): object {
  return {
    'current-context': 'main',
    contexts: [{ name: 'main', context: { cluster: 'main', user: 'main' } }],
    clusters: [{ name: 'main', cluster: { server: HOST, ...cluster } }],
    users: [{ name: 'main', user }],
  };
}

export function linesOf({ findings }: { findings: Finding[] }): string[] {
  return findings.map(({ severity, path, message }) => `${severity} ${path}: ${message}`);
}
