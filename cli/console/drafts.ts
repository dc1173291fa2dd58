// Edits that are not in a file yet. They may hold secrets, so they stay out of the browser, in files of the user's own.

import { existsSync } from 'node:fs';
import { readFile, rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { writeDurably } from '../../infra/embedded/files.ts';
import { sha256 } from '../../shared/base/digest.ts';
import { type DraftChange, type Drafts, draftsSchema } from '../../shared/contract/console.ts';

const EARLIER_KEPT = 10;
const EARLIER_KEPT_MS = 7 * 86_400_000;

export class DraftStore {
  private readonly inTurn = pLimit(1);

  constructor(private readonly folder: string) {}

  read(cluster: string): Promise<Drafts> {
    return this.inTurn(() => this.load(cluster));
  }

  /** An edit that is the same as its original is no draft. */
  change(cluster: string, { setsAside, ...edit }: DraftChange): Promise<Drafts> {
    const at = new Date().toISOString();
    return this.update(cluster, ({ current, earlier }) => {
      const displaced = [
        ...(setsAside ? [{ ...setsAside, at, writer: edit.writer }] : []),
        ...(current && current.writer !== edit.writer ? [current] : []),
      ];
      return {
        current: edit.text === edit.original ? undefined : { ...edit, at },
        earlier: [...displaced, ...earlier].filter(
          ({ text, original }) => text !== edit.text && text !== original,
        ),
      };
    });
  }

  /** Once its text has been applied. */
  async forget(cluster: string, applied: string): Promise<void> {
    await this.update(cluster, ({ current, earlier }) => ({
      current: current?.text === applied ? undefined : current,
      earlier: earlier.filter(({ text }) => text !== applied),
    }));
  }

  private update(cluster: string, change: (drafts: Drafts) => Drafts): Promise<Drafts> {
    return this.inTurn(async () => {
      const { current, earlier } = change(await this.load(cluster));
      const distinct = earlier.filter((draft) => earlier.find(({ text }) => text === draft.text) === draft);
      const drafts = { current, earlier: distinct.slice(0, EARLIER_KEPT) };
      if (current || distinct.length > 0)
        await writeDurably(this.pathOf(cluster), Buffer.from(JSON.stringify(drafts)));
      else await rm(this.pathOf(cluster), { force: true });
      return drafts;
    });
  }

  private async load(cluster: string): Promise<Drafts> {
    if (!existsSync(this.pathOf(cluster))) return { earlier: [] };
    const { current, earlier } = draftsSchema.parse(JSON.parse(await readFile(this.pathOf(cluster), 'utf8')));
    return { current, earlier: earlier.filter(({ at }) => Date.now() - Date.parse(at) < EARLIER_KEPT_MS) };
  }

  private pathOf(cluster: string): string {
    return join(this.folder, `${encodeURIComponent(cluster)}.json`);
  }
}

/** Two homes may each have a cluster of one name. */
export function draftsOf(homeLocation: string): DraftStore {
  const state = process.env.XDG_STATE_HOME || join(homedir(), '.local/state');
  return new DraftStore(join(state, 'keelson-drafts', sha256(homeLocation).slice(0, 16)));
}
