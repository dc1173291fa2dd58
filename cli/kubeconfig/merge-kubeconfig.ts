// Adds one cluster, user and context to a kubeconfig that may hold the only copy of other credentials.
import { existsSync, lstatSync, realpathSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { type Document, isSeq } from 'yaml';
import { z } from 'zod';
import { readYamlDocument } from '../../shared/base/nesting.ts';
import { writePrivately } from '../terminal/private-file.ts';
import { readInput } from '../terminal/read-input.ts';

const SECTIONS = ['clusters', 'users', 'contexts'] as const;

const entriesSchema = z
  .array(
    z.looseObject({
      name: z.string(),
      cluster: z
        .looseObject({ server: z.string().optional(), 'certificate-authority-data': z.string().optional() })
        .optional(),
      context: z.looseObject({ cluster: z.string().optional() }).optional(),
    }),
  )
  .nullish()
  .transform((entries) => entries ?? []);

const configSchema = z.looseObject({
  kind: z.literal('Config'),
  clusters: entriesSchema,
  users: entriesSchema,
  contexts: entriesSchema,
  'current-context': z.string().nullish(),
});
type Config = z.output<typeof configSchema>;
type Entry = Config['clusters'][number];

/** The file to which kubectl itself would add an entry. */
export function kubectlConfigPath(): string {
  const listed = (process.env.KUBECONFIG ?? '').split(delimiter).filter(Boolean);
  return listed.find(existsSync) ?? listed.at(-1) ?? join(homedir(), '.kube', 'config');
}

function read(path: string, text: string): { document: Document; config: Config } {
  const document = readYamlDocument(text);
  // The parser's message would quote the file, which holds keys.
  const config = document.errors.length === 0 ? configSchema.safeParse(document.toJS()).data : undefined;
  if (!config)
    throw new Error(`${path} is not a kubeconfig, and was left as it is. Name another file with --output.`);
  return { document, config };
}

/** A cluster that was rebuilt keeps its address, and one that gained a virtual IP keeps its CA. */
function isAnotherCluster({ cluster: old, context }: Entry, added: Entry): boolean {
  if (added.context) return context?.cluster !== added.context.cluster;
  const same = (field: string): boolean => old?.[field] === added.cluster?.[field];
  return added.cluster !== undefined && !same('server') && !same('certificate-authority-data');
}

/** Keeps all else that the file has, with its comments and its current context. */
export function mergedKubeconfig(path: string, existing: string, issued: string): string {
  if (existing.trim() === '') return issued;
  const { document, config } = read(path, existing);
  const additions = configSchema.parse(readYamlDocument(issued).toJS());
  for (const section of SECTIONS) {
    for (const added of additions[section]) {
      const index = config[section].findIndex(({ name }) => name === added.name);
      const old = config[section][index];
      if (old && isAnotherCluster(old, added)) {
        const kind = section.slice(0, -1);
        throw new Error(
          `${path} already has a ${kind} "${added.name}" that is not this one. If it is obsolete, run 'kubectl config delete-${kind} ${added.name}'; or name another file with --output.`,
        );
      }
      // A context's namespace and a cluster's proxy are the user's own choices.
      const {
        'certificate-authority': caPath,
        'insecure-skip-tls-verify': insecure,
        ...kept
      } = old?.cluster ?? {};
      const entry = {
        ...added,
        ...(added.cluster && { cluster: { ...kept, ...added.cluster } }),
        ...(added.context && { context: { ...old?.context, ...added.context } }),
      };
      if (!isSeq(document.get(section)) || config[section].length === 0) {
        document.set(section, document.createNode([entry]));
      } else document.setIn([section, old ? index : config[section].length], document.createNode(entry));
    }
  }
  if (!config['current-context']) document.set('current-context', additions['current-context']);
  return document.toString({ lineWidth: 0 });
}

/** Follows a link, so that a kubeconfig kept among dotfiles stays there. */
function targetOf(path: string): string {
  if (!lstatSync(path, { throwIfNoEntry: false })) return path;
  if (existsSync(path) && lstatSync(realpathSync(path)).isFile()) return realpathSync(path);
  throw new Error(`${path} is not a regular file. Name another with --output.`);
}

function contentOf(path: string): string {
  return existsSync(path) ? readInput(path) : '';
}

/** To be called before a certificate is issued that could then not be kept. */
export function requireMergeable(path: string): void {
  const text = contentOf(targetOf(path));
  if (text.trim() !== '') read(path, text);
}

export async function mergeKubeconfig(path: string, issued: string): Promise<void> {
  const target = targetOf(path);
  await mkdir(dirname(target), { recursive: true, mode: 0o700 });
  // kubectl's own lock.
  const lock = `${path}.lock`;
  await writeFile(lock, '', { flag: 'wx' }).catch((error: NodeJS.ErrnoException) => {
    throw error.code === 'EEXIST'
      ? new Error(`Something else is changing ${path}. If nothing is, delete ${lock}.`)
      : error;
  });
  try {
    await writePrivately(target, mergedKubeconfig(path, contentOf(target), issued));
  } finally {
    await rm(lock, { force: true });
  }
}
