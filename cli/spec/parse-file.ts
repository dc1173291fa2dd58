// Reads a spec and nothing that it names, which is all that `validate` has to load.

import { createReadStream } from 'node:fs';
import { dirname, resolve } from 'node:path';
import type { BaseReader } from '../../shared/spec/extends.ts';
import { MAX_SPEC_BYTES, TOO_LARGE } from '../../shared/spec/limits.ts';
import { error } from '../../shared/spec/problem.ts';
import { maskSecrets } from '../../shared/spec/secrets.ts';
import { type ParseOptions, type ParseResult, parseSpec } from '../../shared/validate/parse.ts';
import { cannotRead, readNamedFile } from '../connection/files.ts';
import { completeOffline } from '../ssh/destinations.ts';

function refusal(message: string): ParseResult {
  return { ok: false, problems: [{ ...error('', message), line: 1 }] };
}

export async function parseFile<Result extends ParseResult>(
  path: string,
  parse: (text: string) => Result | Promise<Result>,
): Promise<Result | ParseResult> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of path === '-' ? process.stdin : createReadStream(path)) {
      size += chunk.length;
      if (size > MAX_SPEC_BYTES) return refusal(TOO_LARGE);
      chunks.push(chunk);
    }
  } catch (cause) {
    return refusal(cannotRead(path, cause));
  }
  return parse(Buffer.concat(chunks).toString('utf8'));
}

export function directoryOf(path: string): string {
  return path === '-' ? process.cwd() : dirname(resolve(path));
}

export function basesIn(directory: string): { readBase: BaseReader } {
  return { readBase: (file) => readNamedFile(file, directory) };
}

export function offlineOptions(path: string): ParseOptions {
  return { ...basesIn(directoryOf(path)), prepare: (fields) => completeOffline(fields, directoryOf(path)) };
}

/** Offline: reads this file, or stdin for `-`, and those that it extends. It masks the secrets in the result. */
export async function checkSpecFile(path: string, options?: ParseOptions): Promise<ParseResult> {
  const result = await parseFile(path, (text) => parseSpec(text, { ...offlineOptions(path), ...options }));
  return result.spec ? { ...result, spec: maskSecrets(result.spec) } : result;
}
