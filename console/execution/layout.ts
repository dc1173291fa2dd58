// Each branch is laid out by itself, and is then one box in the graph around it. dagre's own clusters take no edges.
import dagre from '@dagrejs/dagre';
import type { Graph, GraphEdge, GraphNode } from './graph.ts';

export interface Point {
  x: number;
  y: number;
}
export interface Box extends Point {
  width: number;
  height: number;
}
export interface Layout {
  width: number;
  height: number;
  /** A group comes before what it holds. A narrow step has its duration under its name. */
  nodes: (Box & { node: GraphNode; isNarrow: boolean })[];
  edges: (GraphEdge & { points: Point[]; siblings: string[] })[];
}

const CHARACTER_WIDTH = 6.6;
const STEP = { height: 30, trim: 120 };
const NARROW_STEP = { height: 44, trim: 40 };
const GROUP_HEADING = 28;
const GAP = 8;
const LANE = 18;

function moved(layout: Layout, dx: number, dy: number): Layout {
  const move = <Placed extends Point>(at: Placed): Placed => ({ ...at, x: at.x + dx, y: at.y + dy });
  const edges = layout.edges.map((edge) => ({ ...edge, points: edge.points.map(move) }));
  return { ...layout, nodes: layout.nodes.map(move), edges };
}

function joined(width: number, height: number, parts: Pick<Layout, 'nodes' | 'edges'>[]): Layout {
  return {
    width,
    height,
    nodes: parts.flatMap(({ nodes }) => nodes),
    edges: parts.flatMap(({ edges }) => edges),
  };
}

function widthOf({ name }: GraphNode, trim: number): number {
  return Math.ceil(name.length * CHARACTER_WIDTH + trim);
}

function alone(node: GraphNode, width: number, height: number, isNarrow = false): Layout {
  return { width, height, nodes: [{ node, x: 0, y: 0, width, height, isNarrow }], edges: [] };
}

function layOutGroup(node: GraphNode, isNarrow: boolean): Layout {
  const branches = node.branches.map((branch) => layOut(branch, isNarrow || node.branches.length > 2));
  const inner = branches.reduce((sum, branch) => sum + branch.width + GAP, GAP);
  const width = Math.max(inner, widthOf(node, 2 * GAP));
  const height = GROUP_HEADING + Math.max(...branches.map((branch) => branch.height)) + GAP;
  let left = (width - inner) / 2 + GAP;
  const placed = branches.map((branch) => {
    const x = left;
    left += branch.width + GAP;
    return moved(branch, x, GROUP_HEADING);
  });
  return joined(width, height, [alone(node, width, height), ...placed]);
}

/** An edge that loops back, or skips steps. Given to dagre, it would push the main line into a zigzag. */
function isDetour(edge: GraphEdge, edges: GraphEdge[], order: string[]): boolean {
  const reached = new Set([edge.from]);
  for (const id of order.slice(order.indexOf(edge.from))) {
    if (id === edge.to) return reached.has(id);
    if (!reached.has(id)) continue;
    for (const other of edges) if (other !== edge && other.from === id) reached.add(other.to);
  }
  return true;
}

/** Skips go down the right and loops up the left, unless a box stands beside one of their ends. */
function detour(from: Box, to: Box, boxes: Box[]): Point[] {
  const usual = to.y > from.y ? 1 : -1;
  const isBlocked = boxes.some((box) =>
    [from, to].some(({ x, y }) => box.y === y && usual * (box.x - x) > 0),
  );
  const side = isBlocked ? -usual : usual;
  const [top, bottom] = [Math.min(from.y, to.y), Math.max(from.y, to.y)];
  const passed = boxes.filter(({ y }) => y >= top && y <= bottom);
  const x = side * (Math.max(...passed.map((box) => side * box.x + box.width / 2)) + LANE);
  const flank = (box: Box): Point => ({ x: box.x + (side * box.width) / 2, y: box.y });
  return [flank(from), { x, y: from.y }, { x, y: to.y }, flank(to)];
}

export function layOut({ nodes, edges }: Graph, isNarrow = false): Layout {
  const { height, trim } = isNarrow ? NARROW_STEP : STEP;
  const isStep = ({ branches }: GraphNode): boolean => branches.length === 0;
  // Steps of one width read as a list.
  const width = Math.max(0, ...nodes.filter(isStep).map((node) => widthOf(node, trim)));
  const parts = new Map(
    nodes.map((node) => [
      node.id,
      isStep(node) ? alone(node, width, height, isNarrow) : layOutGroup(node, isNarrow),
    ]),
  );
  const siblings = [...parts.keys()];
  const graph = new dagre.graphlib.Graph().setGraph({ ranksep: 14, nodesep: 24 });
  for (const [id, part] of parts) graph.setNode(id, { width: part.width, height: part.height });
  for (const edge of edges) if (!isDetour(edge, edges, siblings)) graph.setEdge(edge.from, edge.to, {});
  dagre.layout(graph);

  // dagre gives a box by its centre.
  const boxes: Box[] = siblings.map((id) => graph.node(id));
  const placed = [...parts].map(([id, part]) => {
    const { x, y } = graph.node(id);
    return moved(part, x - part.width / 2, y - part.height / 2);
  });
  const routed = edges.map((edge) => {
    const { from, to } = edge;
    const points: Point[] = graph.edge(from, to)?.points ?? detour(graph.node(from), graph.node(to), boxes);
    return { ...edge, siblings, points };
  });
  const size = graph.graph();
  const { width: inner = 0 } = size;
  const overhangs = routed.flatMap(({ points }) => points.map(({ x }) => Math.max(-x, x - inner)));
  const margin = Math.max(0, ...overhangs);
  const whole = joined(inner + 2 * margin, size.height ?? 0, [...placed, { nodes: [], edges: routed }]);
  return moved(whole, margin, 0);
}
