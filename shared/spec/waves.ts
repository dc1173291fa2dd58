/** A wave's clusters all run at once, and are recorded in one item of the table. */
export const MAX_WAVE_SIZE = 100;

/** With `pollSeconds`, this keeps a rollout within the limit on an execution's history. */
export const MAX_WAVES = 50;

/** A count or a percentage, as opposed to a selector. */
export function isSize(step: string): boolean {
  return /^\d+%?$/.test(step);
}
