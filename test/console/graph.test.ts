import { describe, expect, it } from 'vitest';
import { graphOf } from '../../console/execution/graph.ts';
import { type Box, layOut } from '../../console/execution/layout.ts';
import { MACHINES } from './histories.ts';

function tasksIn(value: unknown): string[] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([name, inner]) => (inner?.Type === 'Task' ? name : tasksIn(inner)));
}

function overlap(a: Box, b: Box): boolean {
  return a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
}

describe.each(Object.entries(MACHINES))('the graph of %s', (_, machine) => {
  const layout = layOut(graphOf(machine));
  const steps = layout.nodes.filter(({ node }) => node.branches.length === 0);

  it('has each Task once, and nothing else as a step', () => {
    expect(steps.map(({ node }) => node.name).sort()).toEqual(tasksIn(machine).sort());
  });

  it('keeps steps apart, inside the drawing, and off every edge', () => {
    for (const step of steps) {
      expect(steps.filter((other) => overlap(step, other))).toEqual([step]);
      expect(Math.min(step.x, step.y)).toBeGreaterThanOrEqual(0);
      expect(step.x + step.width).toBeLessThanOrEqual(layout.width);
      expect(step.y + step.height).toBeLessThanOrEqual(layout.height);
    }
    const segments = layout.edges.flatMap(({ points }) =>
      points.slice(1).map(({ x, y }, index) => {
        const from = points[index];
        const size = { width: Math.abs(x - from.x) - 1, height: Math.abs(y - from.y) - 1 };
        return { x: Math.min(x, from.x) + 0.5, y: Math.min(y, from.y) + 0.5, ...size };
      }),
    );
    expect(segments.filter((segment) => steps.some((step) => overlap(segment, step)))).toEqual([]);
  });
});

it('draws converge in the order of the work, with its failure as a caught edge', () => {
  const { nodes, edges } = graphOf(MACHINES.converge);
  expect(edges).toEqual([
    { from: 'Converge', to: 'Record result', isCatch: false },
    { from: 'Converge', to: 'Record failure', isCatch: true },
  ]);
  const [main] = nodes[0].branches;
  expect(main.nodes.slice(0, 4)).toMatchObject([
    { name: 'Validate', isMapped: false },
    { name: 'Lock' },
    { name: 'Look for drift' },
    { id: 'Inspect hosts', name: 'Inspect host', isMapped: true },
  ]);
  expect(main.nodes.slice(-4).map(({ name }) => name)).toEqual([
    'Keep copy of the change',
    'Verify',
    'Keep copy of the result',
    'Keep a backup',
  ]);
  expect(main.nodes.at(-5)?.branches).toHaveLength(4);
});
