// Reads a spec from disk, and whatever it names on the user's machine, since the server reads no paths.

import { connectionSchema } from '../../shared/spec/blocks/agent.ts';
import type { Finding, WasRejected } from '../../shared/spec/problem.ts';
import type { Reference } from '../../shared/spec/references.ts';
import type { Spec } from '../../shared/spec/schema.ts';
import { keyHoldersOf } from '../../shared/spec/ssh-hosts.ts';
import { type ParseOptions, type ParseResult, parseSpec } from '../../shared/validate/parse.ts';
import { readNamedFile } from '../connection/files.ts';
import { resolveConnection } from '../connection/resolve.ts';
import { Destinations } from '../ssh/destinations.ts';
import { loadKnownHosts } from '../ssh/known-hosts.ts';
import type { Keyring } from '../ssh/unlock-keys.ts';
import { loadCustomCertificates, loadIncludes, loadSshCertificates } from './local-files.ts';
import { directoryOf, offlineOptions, parseFile } from './parse-file.ts';

export { directoryOf };

function resolveReference(reference: Reference, directory: string): string {
  if ('file' in reference) {
    const text = readNamedFile(reference.file, directory);
    // Editors end a one-line password with a line break that is no part of it.
    return text.replace(/^([^\n]*)\n+$/, '$1');
  }
  const value = process.env[reference.env];
  if (value) return value;
  // A name in any other style may be the secret itself, put there by a shell or by mistake.
  const name = /^[A-Z_][A-Z\d_]*$/.test(reference.env) ? reference.env : 'named here';
  throw new Error(
    `The environment variable ${name} is ${value === '' ? 'empty' : 'not set'}. Export it first.`,
  );
}

function loadConnection(spec: Spec, directory: string, wasRejected: WasRejected): Finding[] {
  const fields = [
    ...Object.keys(connectionSchema.shape),
    'exec.api_version',
    'exec.command',
    'exec.args',
    'exec.env',
  ];
  // A variable or a file would fill the gap that a rejected field leaves, and a plugin might run for nothing.
  const isIncomplete =
    wasRejected('connection') || fields.some((field) => wasRejected(`connection.${field}`));
  if (!spec.connection || isIncomplete) return [];
  const { connection, findings } = resolveConnection(spec.connection, directory);
  spec.connection = connection;
  return findings;
}

/** Offline too: resolves references, but reads no SSH key or kubeconfig, and runs no plugin. */
export function resolveSpecFile(path: string): Promise<ParseResult> {
  return parseFile(path, (text) =>
    parseSpec(text, {
      ...offlineOptions(path),
      resolveReference: (reference) => resolveReference(reference, directoryOf(path)),
    }),
  );
}

async function loadingFrom(directory: string, keyring: Keyring): Promise<ParseOptions> {
  const { checkUnmasked } = await import('../../shared/validate/resolved.ts');
  const { checkSuppliedKeys } = await import('../../shared/validate/checks/certificates.ts');
  const { loadKeys, shareRepeatedKey } = await import('../ssh/keys.ts');
  const destinations = new Destinations(directory);
  const { settings } = destinations;
  return {
    resolveReference: (reference) => resolveReference(reference, directory),
    unsetVersion: 'stored',
    prepare: (fields) => destinations.resolve(fields),
    *finish(spec, wasRejected) {
      const masked = checkUnmasked(spec);
      yield* masked;
      if (spec.nodes.length === 0) {
        if (masked.length === 0) yield* loadConnection(spec, directory, wasRejected);
        // Without hosts these have no effect, which is reported already, and the server refuses a path.
        for (const { holder } of keyHoldersOf(spec)) delete holder.ssh_key_path;
        return;
      }
      // The lab has a key of its own.
      if (!spec.dind) yield* loadKeys(spec, wasRejected, { directory, keyring, settings });
      yield* loadKnownHosts(spec, settings);
      yield* loadSshCertificates(spec, directory);
      yield* loadIncludes(spec, directory);
      yield* loadCustomCertificates(spec, directory);
      yield* checkSuppliedKeys(spec, wasRejected);
      shareRepeatedKey(spec);
    },
  };
}

/** The spec as the server needs it: with references, key paths and kubeconfigs replaced by their contents. */
export function loadSpecFile(path: string): Promise<ParseResult> {
  return parseFile(path, (text) => loadSpecText(text, directoryOf(path)));
}

export async function loadSpecText(text: string, directory: string): Promise<ParseResult> {
  const unlocker = new (await import('../ssh/unlock-keys.ts')).Unlocker();
  const options = await loadingFrom(directory, unlocker);
  let result = parseSpec(text, options);
  if (await unlocker.askAgent()) result = parseSpec(text, options);
  return (await unlocker.askUser()) ? parseSpec(text, options) : result;
}
