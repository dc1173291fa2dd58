// Draws a synthesized state machine in Mermaid. It leaves out what only carries data or waits, and the paths of failures.

/** A Map as one box: the step inside it, and whether that runs in waves. */
function insideMap(state): string {
  const { StartAt, States } = state.ItemProcessor ?? state.Iterator;
  return States[StartAt].Type === 'Map' ? `${insideMap(States[StartAt])}, in waves` : `${StartAt}: each host`;
}

export function workflowDiagram(machine): string {
  const nodes = new Map<string, string>();
  const lines = new Set<string>();
  const idOf = (name: string): string => name.toLowerCase().replace(/\W+/g, '_').replace(/_$/, '');

  /** The boxes that come first from `name` on. `after` gives those that follow its scope. */
  function enter(states, name: string | undefined, after: () => string[]): string[] {
    if (name === undefined) return after();
    const state = states[name];
    const next = (): string[] => enter(states, state.Next, after);
    if (state.Type === 'Pass') return next();
    if (state.Type === 'Wait') return [];
    if (state.Type === 'Parallel')
      return state.Branches.flatMap((branch) => enter(branch.States, branch.StartAt, next));
    const [choice] = state.Choices ?? [];
    // A polling loop, or a part that the spec may leave out.
    if (choice && /^\$\.(poll|plan\.parts)\./.test(choice.Variable)) return enter(states, choice.Next, after);

    const id = idOf(name);
    if (nodes.has(id)) return [id];
    nodes.set(
      id,
      choice ? `{"${name}"}` : state.Type === 'Map' ? `[["${insideMap(state)}"]]` : `["${name}"]`,
    );
    const ways = choice
      ? [
          ['-->|yes|', enter(states, choice.Next, after)],
          ['-->|no|', enter(states, state.Default, after)],
        ]
      : [['-->', next()]];
    for (const [arrow, targets] of ways) for (const target of targets) lines.add(`${id} ${arrow} ${target}`);
    return [id];
  }

  enter(machine.States, machine.StartAt, () => []);
  const order = [...nodes.keys()];
  const edges = [...lines].sort((a, b) => order.indexOf(a.split(' ')[0]) - order.indexOf(b.split(' ')[0]));
  const body = [...[...nodes].map(([id, shape]) => id + shape), ...edges];
  return ['```mermaid', 'flowchart TD', ...body.map((line) => `  ${line}`), '```'].join('\n');
}
