// Reduces a definition to what is worth drawing: its Tasks, and the Maps and Parallels that hold several.

interface State {
  Type: string;
  Next?: string;
  Default?: string;
  Choices?: { Next: string }[];
  Catch?: { Next: string }[];
  Branches?: Machine[];
  ItemProcessor?: Machine;
  Iterator?: Machine;
}

export interface Machine {
  StartAt: string;
  States: Record<string, State>;
}

export interface GraphNode {
  /** The state that the edges of its graph name. For a Task that is alone in a Map, it is the Map. */
  id: string;
  /** The Task, or the group's state. */
  name: string;
  /** Whether it runs once for each item. */
  isMapped: boolean;
  /** Empty for a Task. */
  branches: Graph[];
}

export interface GraphEdge {
  from: string;
  to: string;
  isCatch: boolean;
}

export interface Graph {
  nodes: GraphNode[];
  edges: GraphEdge[];
}

const DRAWN = ['Task', 'Map', 'Parallel'];

function successors({ Next, Choices = [], Default }: State): string[] {
  return [Next, ...Choices.map((choice) => choice.Next), Default].filter((name) => name !== undefined);
}

/** The drawn states that `names` lead to, through any that only steer. */
function drawnFrom(machine: Machine, names: string[], seen = new Set<string>()): string[] {
  return names.flatMap((name) => {
    const state = machine.States[name];
    if (!state || seen.has(name)) return [];
    seen.add(name);
    return DRAWN.includes(state.Type) ? [name] : drawnFrom(machine, successors(state), seen);
  });
}

function nodeOf(id: string, { Type, Branches = [], ItemProcessor, Iterator }: State): GraphNode {
  const body = ItemProcessor ?? Iterator;
  const branches = (body ? [body] : Branches).map(graphOf).filter(({ nodes }) => nodes.length > 0);
  const [only, ...others] = branches.flatMap(({ nodes }) => nodes);
  const isMapped = Type === 'Map';
  if (only && others.length === 0) return { ...only, id, isMapped: isMapped || only.isMapped };
  return { id, name: id, isMapped, branches };
}

/** The nodes are in the order of the work, which is also the keyboard's. */
export function graphOf(machine: Machine): Graph {
  const graph: Graph = { nodes: [], edges: [] };
  const seen = new Set<string>();
  const visit = (from: string): void => {
    const state = machine.States[from];
    if (!state || seen.has(from)) return;
    seen.add(from);
    const next = drawnFrom(machine, successors(state));
    const handlers = (state.Catch ?? []).map((catcher) => catcher.Next);
    // A step that polls leads to itself, which its count of runs says better than an arrow.
    const targets = [...new Set([...next, ...drawnFrom(machine, handlers)])].filter((to) => to !== from);
    graph.edges.push(...targets.map((to) => ({ from, to, isCatch: !next.includes(to) })));
    targets.toReversed().forEach(visit);
    graph.nodes.unshift(nodeOf(from, state));
  };
  drawnFrom(machine, [machine.StartAt]).toReversed().forEach(visit);
  return graph;
}
