// Reads a spec from disk, and whatever it names on the user's machine, since the server reads no paths.

import { MASK } from '../../shared/spec/access-values.ts';
import { connectionSchema } from '../../shared/spec/blocks/agent.ts';
import type { Finding, WasRejected } from '../../shared/spec/problem.ts';
import { type Reference, withoutLastLineBreak } from '../../shared/spec/references.ts';
import type { Spec } from '../../shared/spec/schema.ts';
import { mapMarked } from '../../shared/spec/secrets.ts';
import { keyHoldersOf } from '../../shared/spec/ssh-hosts.ts';
import {
  type ParsedSpec,
  type ParseOptions,
  type ParseResult,
  parseSpec,
  parseSpecAndSecrets,
} from '../../shared/validate/parse.ts';
import { readNamedFile } from '../connection/files.ts';
import { resolveConnection } from '../connection/resolve.ts';
import { Destinations } from '../ssh/destinations.ts';
import { loadKnownHosts } from '../ssh/known-hosts.ts';
import type { Keyring } from '../ssh/unlock-keys.ts';
import { loadCustomCertificates, loadIncludes, loadSshCertificates } from './local-files.ts';
import { basesIn, directoryOf, offlineOptions, parseFile } from './parse-file.ts';

export { directoryOf };

function resolveReference(reference: Reference, directory: string): string {
  if ('store' in reference) throw new Error('Only a home on AWS reads this, and this command asks none.');
  if ('file' in reference) return withoutLastLineBreak(readNamedFile(reference.file, directory));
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
    resolveReference: (reference) => ('store' in reference ? MASK : resolveReference(reference, directory)),
    ...basesIn(directory),
    unsetVersion: 'stored',
    prepare: (fields) => destinations.resolve(fields),
    *finish(spec, wasRejected, storedSecrets) {
      const masked = checkUnmasked(spec, storedSecrets);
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
      // Masks are all alike, whichever keys they stand for.
      if (storedSecrets.size === 0) shareRepeatedKey(spec);
    },
  };
}

/** Puts each reference that only the home can read back in the place of its mask. */
function withStoredSecretsNamed({ ok, problems, spec, storedSecrets }: ParsedSpec): ParseResult {
  if (!spec || storedSecrets.size === 0) return { ok, problems, ...(spec && { spec }) };
  const named = mapMarked(spec, 'referable', (text, path) => {
    const secret = storedSecrets.get(path);
    return secret ? ({ [secret.store]: secret.name } as never) : text;
  });
  return { ok, problems, spec: named };
}

/** The spec as the server needs it: with references, key paths and kubeconfigs replaced by their contents. */
export function loadSpecFile(path: string): Promise<ParseResult> {
  return parseFile(path, (text) => loadSpecText(text, directoryOf(path)));
}

export async function loadSpecText(text: string, directory: string): Promise<ParseResult> {
  const unlocker = new (await import('../ssh/unlock-keys.ts')).Unlocker();
  const options = await loadingFrom(directory, unlocker);
  let result = parseSpecAndSecrets(text, options);
  if (await unlocker.askAgent()) result = parseSpecAndSecrets(text, options);
  if (await unlocker.askUser()) result = parseSpecAndSecrets(text, options);
  return withStoredSecretsNamed(result);
}
