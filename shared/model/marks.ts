// What tells the home that manages a cluster from a copy that is out of date. No refused run can raise any of it.

import { z } from 'zod';
import type { Fault } from '../base/errors.ts';

export const marksSchema = z.object({
  /** When a home last took the cluster over, by an import, a restore or a recovery. */
  tenure: z.number(),
  /** When a change to its spec or keys last passed every guard. */
  revision: z.number(),
  generation: z.number(),
});
export type Marks = z.infer<typeof marksSchema>;

export function marksOf({
  tenure = 0,
  revision = 0,
  generation,
}: Partial<Marks> & { generation: number }): Marks {
  return { tenure, revision, generation };
}

export function highestOf(all: Marks[]): Marks {
  const highest = (name: keyof Marks): number => Math.max(0, ...all.map((marks) => marks[name]));
  return { tenure: highest('tenure'), revision: highest('revision'), generation: highest('generation') };
}

/** The time, since two homes that count would reach the same number. It is higher than `earlier` whatever the clock says. */
export function laterThan(earlier = 0): number {
  return Math.max(earlier + 1, Date.now());
}

export const RECOVER =
  "Use the home that last managed it, or bring this one up to date with 'keelson recover'.";

/** Why a host that has seen `onHost` turns a home away. */
export function outdatedFault(onHost: Marks, inHome: Marks): Fault | undefined {
  const older = (how: string): Fault => ({
    cause: `The stored state is older than the host, ${how}.`,
    remedy: RECOVER,
  });
  if (onHost.generation > inHome.generation)
    return older(`which has seen generation ${onHost.generation}; the state has ${inHome.generation}`);
  if (onHost.revision > inHome.revision) return older('which has seen a later change');
  if (onHost.tenure > inHome.tenure)
    return { cause: 'Another home has managed it since this one last did.', remedy: RECOVER };
  return undefined;
}
