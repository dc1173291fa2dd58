import { z } from 'zod';
import { isSelector, SELECTOR_SYNTAX } from '../../contract/selector.ts';
import { verbatim } from '../marks.ts';
import { line } from '../values.ts';
import { isSize, MAX_WAVE_SIZE, MAX_WAVES } from '../waves.ts';
import { waitDuration } from './flux-values.ts';

const selector = line.max(1000, 'Must be at most 1000 characters long.');

function isWave(text: string): boolean {
  // 1.5 and -1 are mistaken sizes, though a label could have such a name.
  if (!isSize(text)) return Number.isNaN(Number(text)) && isSelector(text);
  const amount = Number.parseInt(text, 10);
  return !text.startsWith('0') && amount <= (text.endsWith('%') ? 100 : MAX_WAVE_SIZE);
}

const wave = selector.refine(
  isWave,
  `Must be a number of clusters from 1 to ${MAX_WAVE_SIZE}, a percentage such as 25%, or a selector such as ring=canary.`,
);

/** What makes a spec a fleet file: which clusters get its one configuration, and in what order. */
export const fleetSchema = z.strictObject({
  selector: selector.refine(isSelector, SELECTOR_SYNTAX),
  waves: z
    .array(verbatim(wave))
    .max(MAX_WAVES)
    .default(() => ['1', '25%']),
  timeout: waitDuration.default('10m'),
});
export type FleetSettings = z.output<typeof fleetSchema>;
