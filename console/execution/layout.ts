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
  /** A group comes before what it holds. */
  nodes: (Box & { node: GraphNode })[];
  edges: (GraphEdge & { points: Point[]; siblings: string[] })[];
}

const STEP_HEIGHT = 32;
const CHARACTER_WIDTH = 6.7;
/** For the mark, the padding, and a count or a duration. */
const STEP_TRIM = 84;
const GROUP_HEADING = 30;
const GAP = 10;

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

function stepWidth({ name }: GraphNode): number {
  return Math.ceil(name.length * CHARACTER_WIDTH + STEP_TRIM);
}

function layOutNode(node: GraphNode, leastWidth: number): Layout {
  const branches = node.branches.map(layOut);
  const isStep = branches.length === 0;
  const inner = branches.reduce((sum, branch) => sum + branch.width + GAP, GAP);
  const width = Math.max(inner, isStep ? leastWidth : stepWidth(node) - STEP_TRIM / 2);
  const height = isStep ? STEP_HEIGHT : GROUP_HEADING + Math.max(...branches.map((b) => b.height)) + GAP;
  let left = (width - inner) / 2 + GAP;
  const placed = branches.map((branch) => {
    const x = left;
    left += branch.width + GAP;
    return moved(branch, x, GROUP_HEADING);
  });
  return joined(width, height, [{ nodes: [{ node, x: 0, y: 0, width, height }], edges: [] }, ...placed]);
}

export function layOut({ nodes, edges }: Graph): Layout {
  // Steps of one width read as a list.
  const width = Math.max(0, ...nodes.filter(({ branches }) => branches.length === 0).map(stepWidth));
  const boxes = new Map(nodes.map((node) => [node.id, layOutNode(node, width)]));
  const siblings = [...boxes.keys()];
  const graph = new dagre.graphlib.Graph().setGraph({ ranksep: 18, nodesep: 24, edgesep: 12 });
  for (const [id, box] of boxes) graph.setNode(id, { width: box.width, height: box.height });
  for (const { from, to } of edges) {
    // The main line is kept straight, and what skips ahead or loops goes round it.
    const isMain = siblings.indexOf(to) === siblings.indexOf(from) + 1;
    graph.setEdge(from, to, { weight: isMain ? 10 : 1 });
  }
  dagre.layout(graph);

  const placed = [...boxes].map(([id, box]) => {
    const { x, y } = graph.node(id);
    return moved(box, x - box.width / 2, y - box.height / 2);
  });
  const routed = edges.map((edge) => ({ ...edge, siblings, points: graph.edge(edge.from, edge.to).points }));
  const size = graph.graph();
  return joined(size.width ?? 0, size.height ?? 0, [...placed, { nodes: [], edges: routed }]);
}
