// An edit, kept by the console's process as it is typed. The browser holds it in memory only.
import { useWindowEvent } from '@mantine/hooks';
import { useEffect, useReducer } from 'react';
import type { DraftChange, Drafts, Edit } from '../../shared/contract/console.ts';
import { local } from '../api/client.ts';

const PAUSE_MS = 200;
const RETRY_MS = 2000;
const WRITER = crypto.randomUUID();

/** It outlives its page, so that what was typed while the console was away is still sent. */
export class Draft {
  /** Undefined while the editor follows its file. */
  edit?: Edit;
  earlier: Drafts['earlier'] = [];
  failure?: Error;
  onChange?: () => void;
  private readonly unsent: DraftChange[] = [];
  private timer?: ReturnType<typeof setTimeout>;
  private isSending = false;

  constructor(private readonly cluster: string) {}

  get isKept(): boolean {
    return this.unsent.length === 0;
  }

  adopt({ current, earlier }: Drafts): void {
    if (this.isKept) Object.assign(this, { edit: current, earlier });
  }

  change({ text, original }: Edit, { setsAside = false } = {}): void {
    const replaced =
      setsAside && this.edit ? { text: this.edit.text, original: this.edit.original } : undefined;
    if (!this.isSending && !this.unsent.at(-1)?.setsAside) this.unsent.pop();
    this.unsent.push({ text, original, writer: WRITER, setsAside: replaced });
    this.edit = text === original ? undefined : { text, original };
    this.sendIn(setsAside ? 0 : PAUSE_MS);
  }

  private sendIn(ms: number): void {
    this.timer ??= setTimeout(() => this.send(), ms);
    this.onChange?.();
  }

  private async send(): Promise<void> {
    this.isSending = true;
    try {
      for (let next = this.unsent[0]; next; next = this.unsent[0]) {
        this.earlier = (await local.keepDraft(this.cluster, next)).earlier;
        this.unsent.shift();
      }
      this.failure = undefined;
    } catch (error) {
      this.failure = error as Error;
    }
    Object.assign(this, { isSending: false, timer: undefined });
    if (this.failure) this.sendIn(RETRY_MS);
    else this.onChange?.();
  }
}

const drafts = new Map<string, Draft>();

/** For the whole page, since an edit may be unsent after the editor was left. */
export function useUnsentGuard(): void {
  useWindowEvent(
    'beforeunload',
    (event) => [...drafts.values()].every(({ isKept }) => isKept) || event.preventDefault(),
  );
}

/** With what the console has kept, unless this page has something newer. */
export async function openDraft(cluster: string): Promise<Draft> {
  const draft = drafts.get(cluster) ?? new Draft(cluster);
  drafts.set(cluster, draft);
  draft.adopt(await local.drafts(cluster));
  return draft;
}

export function useChangesOf(draft: Draft): void {
  const [, redraw] = useReducer((count: number) => count + 1, 0);
  useEffect(() => {
    draft.onChange = redraw;
  }, [draft]);
}
