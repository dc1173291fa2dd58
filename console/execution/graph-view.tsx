import { useElementSize } from '@mantine/hooks';
import { type ReactNode, useEffect, useMemo, useRef } from 'react';
import { duration } from '../ui/format.ts';
import { moveFocus } from '../ui/keys.ts';
import { Mark } from '../ui/status.tsx';
import { graphOf, type Machine } from './graph.ts';
import { type Layout, layOut, type Point } from './layout.ts';
import type { StateRun } from './runs.ts';
import { elapsed, standingOf } from './standing.ts';

/** Below this the names cannot be read, and the graph scrolls sideways instead. */
const LEAST_ZOOM = 0.72;

const CORNER = 8;

function curve(points: Point[]): string {
  const near = (corner: Point, { x, y }: Point): string => {
    const share = Math.min(0.5, CORNER / Math.hypot(x - corner.x, y - corner.y));
    return `${corner.x + (x - corner.x) * share},${corner.y + (y - corner.y) * share}`;
  };
  const moves = points.map((point, index) => {
    const [before, after] = [points[index - 1], points[index + 1]];
    const at = `${point.x},${point.y}`;
    if (!before) return `M${at}`;
    return after ? `L${near(point, before)}Q${at} ${near(point, after)}` : `L${at}`;
  });
  return moves.join('');
}

function Edge({ edge, runs }: { edge: Layout['edges'][number]; runs: StateRun[] }): ReactNode {
  const [before, tip] = edge.points.slice(-2);
  if (!before || !tip) return null;
  const visited = runs.filter(({ name }) => edge.siblings.includes(name));
  const isTaken = visited.some(
    ({ name }, index) => name === edge.from && visited[index + 1]?.name === edge.to,
  );
  const angle = (Math.atan2(tip.y - before.y, tip.x - before.x) * 180) / Math.PI;
  return (
    <g data-taken={isTaken}>
      <path d={curve(edge.points)} strokeDasharray={edge.isCatch ? '4 3' : undefined} />
      <path d="M-5,-3.5L-1,0L-5,3.5" transform={`translate(${tip.x},${tip.y}) rotate(${angle})`} />
    </g>
  );
}

interface Props {
  definition: Record<string, unknown>;
  runs: StateRun[];
  now: number;
  selected?: string;
  onSelect(step: string): void;
}

export function GraphView({ definition, runs, now, selected, onSelect }: Props): ReactNode {
  const layout = useMemo(() => layOut(graphOf(definition as unknown as Machine)), [definition]);
  const { ref: ruler, width: room } = useElementSize();
  const zoom = Math.min(1, Math.max(LEAST_ZOOM, room / layout.width));
  const frame = useRef<HTMLDivElement>(null);

  // Only the frame scrolls: `scrollIntoView` would also pull the page from under the reader.
  useEffect(() => {
    const box = frame.current;
    const step = selected && room > 0 && box?.querySelector('[aria-pressed="true"]')?.getBoundingClientRect();
    if (!box || !step) return;
    const { top, bottom, height } = box.getBoundingClientRect();
    if (step.top < top || step.bottom > bottom) box.scrollBy(0, step.top - top - height / 2);
  }, [selected, room]);

  const steps = layout.nodes.filter(({ node }) => node.branches.length === 0);
  const tabStop = (steps.find(({ node }) => node.name === selected) ?? steps[0])?.node;
  return (
    <div
      className="graph"
      ref={frame}
      role="toolbar"
      aria-label="Steps"
      aria-orientation="vertical"
      onKeyDown={(event) => moveFocus(event, 'button')?.click()}
    >
      <div ref={ruler} />
      <div className="drawing" style={{ width: layout.width, height: layout.height, zoom }}>
        {layout.nodes.map(({ node, x: left, y: top, width, height, isNarrow }) => {
          const { tone, text } = standingOf(node, runs);
          const style = { left, top, width, height };
          if (node.branches.length > 0) {
            return (
              <div key={node.id} className="group" data-tone={tone} style={style}>
                {node.name}
              </div>
            );
          }
          const own = runs.filter(({ name }) => name === node.name);
          const times = own.length > 1 ? `×${own.length} · ` : '';
          const took = own.length > 0 ? times + duration(elapsed(own, now)) : undefined;
          return (
            <button
              type="button"
              key={node.id}
              className="step"
              style={style}
              data-tone={tone}
              data-mapped={node.isMapped}
              data-narrow={isNarrow}
              aria-label={`${node.name}: ${text}`}
              aria-description={took}
              aria-pressed={node.name === selected}
              tabIndex={node === tabStop ? 0 : -1}
              onClick={() => onSelect(node.name)}
            >
              <Mark tone={tone} />
              <span>{node.name}</span>
              {took && <small data-text={took} />}
            </button>
          );
        })}
        <svg className="edges" width={layout.width} height={layout.height} aria-hidden="true">
          {layout.edges.map((edge) => (
            <Edge key={`${edge.from} ${edge.to}`} edge={edge} runs={runs} />
          ))}
        </svg>
      </div>
    </div>
  );
}
