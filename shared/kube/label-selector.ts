import { z } from 'zod';

export const labelSelectorSchema = z.object({
  matchLabels: z.record(z.string(), z.string()).default({}),
  matchExpressions: z
    .array(z.object({ key: z.string(), operator: z.string(), values: z.array(z.string()).default([]) }))
    .default([]),
});

export function selects(
  { matchLabels, matchExpressions }: z.infer<typeof labelSelectorSchema>,
  labels: Record<string, string>,
): boolean {
  const meets = ({ key, operator, values }: (typeof matchExpressions)[number]): boolean => {
    const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
    const isFound = value !== undefined && (operator.includes('Exist') || values.includes(value));
    return ['In', 'Exists'].includes(operator) === isFound;
  };
  return (
    Object.entries(matchLabels).every(([key, value]) => labels[key] === value) &&
    matchExpressions.every(meets)
  );
}
