import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { z } from 'zod';
import { writeDurably } from '../../infra/embedded/files.ts';
import { attempt } from '../../shared/base/attempt.ts';
import { sha256 } from '../../shared/base/digest.ts';
import { formatSiteToken, parseSiteToken, type SiteToken } from '../../shared/contract/sites.ts';
import { readInput } from '../terminal/read-input.ts';

const tokenSchema = z.string().refine(parseSiteToken);

const storedSchema = z.object({
  token: tokenSchema,
  /** What `token` is to replace, until the home has taken it. */
  previous: tokenSchema.optional(),
  /** Tells the join token that it came from, which a script may go on giving, from a new one. */
  joinDigest: z.string(),
  /** For the service, whose unit anyone may read. */
  proxy: z.record(z.string(), z.string()).optional(),
});
type Stored = z.infer<typeof storedSchema>;

export function defaultCredentialPath(site: string): string {
  return join(process.env.XDG_STATE_HOME || join(homedir(), '.local/state'), 'keelson/sites', `${site}.json`);
}

function successorOf(token: string): Pick<Stored, 'token' | 'previous'> {
  const secret = randomBytes(32).toString('base64url');
  return { token: formatSiteToken({ ...(parseSiteToken(token) as SiteToken), secret }), previous: token };
}

function read(path: string): Stored | undefined {
  if (!existsSync(path)) return undefined;
  const text = readInput(path);
  const { data } = storedSchema.safeParse(attempt(() => JSON.parse(text)));
  if (data) return data;
  throw new Error(`${path} holds no connector's credential. Delete it, and give a new join token.`);
}

/** A connector's secret, in a file that only its user can read. */
export class Credential {
  private constructor(
    readonly path: string,
    public stored: Stored,
  ) {}

  static async open(path: string, site: string, joinToken?: string): Promise<Credential> {
    const found = read(path);
    const isNew = joinToken !== undefined && sha256(joinToken) !== found?.joinDigest;
    const token = isNew ? joinToken : found?.token;
    if (token === undefined)
      throw new Error(
        `This machine has not joined "${site}". Give the token of 'keelson site add ${site}' in --token-file or KEELSON_SITE_TOKEN.`,
      );
    const owner = parseSiteToken(token)?.site;
    if (!owner)
      throw new Error(
        "The token is not whole. It is one line from 'keelson site add', which starts with keelson-site1.",
      );
    if (owner !== site) throw new Error(`The token is for the site "${owner}", not "${site}".`);
    if (found && !isNew) return new Credential(path, found);

    // A wrong token must not cost a connector the credential that it has, so this one has a file of its own at first.
    const waiting = read(`${path}.joining`);
    const credential = new Credential(path, { ...successorOf(token), joinDigest: sha256(token) });
    if (waiting?.joinDigest === sha256(token)) credential.stored = waiting;
    await credential.write(`${path}.joining`);
    return credential;
  }

  get homeKey(): string | undefined {
    return parseSiteToken(this.stored.token)?.homeKey;
  }

  async rotate(): Promise<void> {
    if (!this.stored.previous) await this.change(successorOf(this.stored.token));
  }

  /** The home has taken it. */
  async confirm(): Promise<void> {
    if (!this.stored.previous) return;
    await this.change({ previous: undefined });
    await rm(`${this.path}.joining`, { force: true });
  }

  async change(changes: Partial<Stored>): Promise<void> {
    const next = { ...this.stored, ...changes };
    await this.write(this.path, next);
    this.stored = next;
  }

  private write(path: string, stored = this.stored): Promise<void> {
    return writeDurably(path, Buffer.from(JSON.stringify(stored)));
  }
}
