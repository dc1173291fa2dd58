import { indent, table } from '../../cli/terminal/output.ts';
import type { Figures } from './trial.ts';

type Figure = Exclude<keyof Figures, 'steps' | 'mostCordoned'>;

const KIB = 1024;
const MIB = 1024 * KIB;

/** The title and the unit of each. */
const ROWS: Record<Figure, [string, number]> = {
  events: ['History events', 1],
  payloadBytes: ['Largest payload, KiB', KIB],
  itemBytes: ['Largest item, KiB', KIB],
  descriptors: ['Peak descriptors', 1],
  residentBytes: ['Peak memory, MiB', MIB],
  readBytes: ['Read from the store, MiB', MIB],
  connections: ['SSH connections', 1],
  roundTrips: ['SSH round trips', 1],
  scripts: ['Of those, scripts', 1],
  cpuSeconds: ['CPU, s', 1],
  seconds: ['Time, s', 1],
};
const BY_STEP = ['descriptors', 'residentBytes', 'readBytes', 'cpuSeconds'] as const;

function shown(figure: Figure, value: number): string {
  const scaled = value / ROWS[figure][1];
  return scaled.toFixed(Number.isInteger(scaled) || scaled >= 100 ? 0 : 1);
}

/** The ratio is of the largest cluster to the smallest, and the steps are those of the largest. */
export function formatOperation(operation: string, byNodes: Record<number, Figures>): string {
  const all = Object.values(byNodes);
  const [smallest, largest] = [all[0], all.at(-1)];
  if (!smallest || !largest) return '';
  const rows = (Object.keys(ROWS) as Figure[]).map((figure) => [
    ROWS[figure][0],
    ...all.map((figures) => shown(figure, figures[figure])),
    (largest[figure] / smallest[figure]).toFixed(1),
  ]);
  const steps = Object.entries(largest.steps).map(([step, usage]) => [
    step,
    String(usage.calls),
    ...BY_STEP.map((figure) => shown(figure, usage[figure])),
  ]);
  return [
    table([[operation, ...Object.keys(byNodes).map((nodes) => `${nodes} NODES`), 'RATIO'], ...rows]),
    indent(table([['', 'Calls', ...BY_STEP.map((figure) => ROWS[figure][0])], ...steps])),
  ].join('\n\n');
}
