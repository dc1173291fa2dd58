import { expect, it } from 'vitest';
import { newRunId } from '../../../shared/model/run.ts';

it('gives each run of a wave an id of its own, in the order in which they were made', () => {
  const ids = Array.from({ length: 100 }, newRunId);

  expect(new Set(ids.map((id) => id.slice(0, -5))).size).toBe(ids.length);
  expect(ids.toSorted()).toEqual(ids);
});
