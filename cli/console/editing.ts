// The routes behind the console's editor.

import { writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { Hono } from 'hono';
import type { Intent } from '../../infra/embedded/launcher.ts';
import { ApiError, KeelsonClient, type Transport } from '../../shared/contract/client.ts';
import {
  approvedDraftSchema,
  draftChangeSchema,
  type EditableSpec,
  plannedDraftSchema,
} from '../../shared/contract/console.ts';
import { specJsonSchema } from '../../shared/spec/json-schema.ts';
import { error } from '../../shared/spec/problem.ts';
import type { ParseResult } from '../../shared/validate/parse.ts';
import { loadSpecText } from '../spec/spec-file.ts';
import type { DraftStore } from './drafts.ts';
import {
  findSpecFiles,
  inStyleOf,
  lineOfName,
  type SpecFile,
  type SpecPlaces,
  storedSpec,
  textOf,
} from './spec-files.ts';

export interface EditingOptions extends SpecPlaces {
  drafts: DraftStore;
  /** For reading, and for what dials no host. */
  transport: Transport;
  /** Before a run starts, as the command line does. */
  openTransport(intent: Intent): Promise<Transport>;
}

function conflict(message: string): ApiError {
  return new ApiError(409, {
    code: 'FileChanged',
    message: `${message} Nothing was applied, and your edit is kept.`,
  });
}

async function load(
  name: string,
  text: string,
  folder: string,
): Promise<Pick<ParseResult, 'problems' | 'spec'>> {
  const { ok, spec, problems } = await loadSpecText(text, folder);
  if ((spec?.cluster_name ?? name) === name) return { problems, spec: ok ? spec : undefined };
  const misnamed = error('cluster_name', `This page is for "${name}", and a cluster cannot be renamed.`);
  return { problems: [{ ...misnamed, line: lineOfName(text) }, ...problems] };
}

/** The file is saved first, so that no change is applied which the next `keelson up` would take back. */
async function withSaved<Result>(
  file: SpecFile | undefined,
  text: string,
  apply: () => Promise<Result>,
): Promise<Result> {
  if (!file || textOf(file) === text) return apply();
  if (file.content.includes('\ufffd'))
    throw conflict(`${file.path} is not UTF-8, so saving it would damage it.`);
  await writeFile(file.path, inStyleOf(file, text)).catch((cause: NodeJS.ErrnoException) => {
    throw conflict(`${file.path} cannot be saved (${cause.code}).`);
  });
  return apply().catch(async (failure: unknown) => {
    // Without a refusal, the home may have taken it.
    if (failure instanceof ApiError && failure.status < 500) await writeFile(file.path, file.content);
    throw failure;
  });
}

export function addEditing(app: Hono, options: EditingOptions): void {
  const { drafts, folder } = options;
  /** A page can name only a file that is for its cluster. */
  const fileAt = async (name: string, path?: string): Promise<SpecFile | undefined> => {
    const file =
      path === undefined
        ? undefined
        : (await findSpecFiles(name, options)).all.find((each) => each.path === path);
    if (path !== undefined && !file) throw conflict(`${path} is gone, or is no longer for "${name}".`);
    return file;
  };

  app.get('/local/schema', (c) => c.json(specJsonSchema()));
  app.get('/local/drafts/:name', async (c) => c.json(await drafts.read(c.req.param('name'))));
  app.put('/local/drafts/:name', async (c) =>
    c.json(await drafts.change(c.req.param('name'), draftChangeSchema.parse(await c.req.json()))),
  );

  app.get('/local/specs/:name', async (c) => {
    const name = c.req.param('name');
    const { all, usual } = await findSpecFiles(name, options);
    const file = all.find(({ path }) => path === c.req.query('file')) ?? usual;
    const text = file ? textOf(file) : await storedSpec(new KeelsonClient(options.transport), name);
    return c.json({ text, path: file?.path, files: all.map(({ path }) => path) } satisfies EditableSpec);
  });

  app.post('/local/specs/:name/plan', async (c) => {
    const name = c.req.param('name');
    const { text, path } = plannedDraftSchema.parse(await c.req.json());
    const file = await fileAt(name, path);
    const { spec, problems } = await load(name, text, file ? dirname(file.path) : folder);
    const client = new KeelsonClient(await options.openTransport({ dials: true }));
    return c.json({ problems, execution: spec && (await client.plan(name, spec)) });
  });

  app.post('/local/specs/:name/apply', async (c) => {
    const name = c.req.param('name');
    const { text, path, original, plan, confirm } = approvedDraftSchema.parse(await c.req.json());
    const client = new KeelsonClient(await options.openTransport({ resumes: name }));
    const file = await fileAt(name, path);
    if (file && ![original, text].includes(textOf(file)))
      throw conflict(`${file.path} has changed since this edit began.`);
    const { spec, problems } = await load(name, text, file ? dirname(file.path) : folder);
    if (!spec) return c.json({ problems });
    // A plan is applied once, however often it is asked for.
    const request = { spec, plan, expectedGeneration: confirm.generation, confirm };
    const execution = await withSaved(file, text, () => client.apply(name, request, `console-${plan}`));
    // The stored spec's edit is in no file, and would be lost if the run failed.
    if (file) await drafts.forget(name, text);
    else await drafts.change(name, { text: original, original, writer: plan, setsAside: { text, original } });
    return c.json({ problems, execution });
  });
}
