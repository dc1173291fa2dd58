import { mkdtempSync, readdirSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, it } from 'vitest';
import { DraftStore } from '../../cli/console/drafts.ts';

const folder = mkdtempSync(join(tmpdir(), 'keelson-'));
afterAll(() => rmSync(folder, { recursive: true }));

it("keeps one tab's draft when another writes over it, in a private file that goes once both are applied", async () => {
  const drafts = new DraftStore(folder);
  for (const [writer, text] of [
    ['left', 'a'],
    ['left', 'ab'],
    ['right', 'c'],
  ])
    await drafts.change('../web', { writer, text, original: '' });

  expect(await new DraftStore(folder).read('../web')).toMatchObject({
    current: { text: 'c' },
    earlier: [{ text: 'ab' }],
  });
  expect(readdirSync(folder).map((file) => statSync(join(folder, file)).mode & 0o777)).toEqual([0o600]);
  for (const text of ['c', 'ab']) await drafts.forget('../web', text);
  expect(readdirSync(folder)).toEqual([]);
});
