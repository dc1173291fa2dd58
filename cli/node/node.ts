import type { ExecutionDetail } from '../../shared/contract/execution.ts';
import { markSchema } from '../../shared/contract/reset.ts';
import { connect } from '../connect.ts';
import { follow, requireSuccess } from '../executions/follow.ts';
import { type RunOptions, seeThrough } from '../executions/see-through.ts';
import { loadNamedSpec, type SpecOptions } from '../spec/named-spec.ts';
import { confirmErasures, print, printJson, tell } from '../terminal/output.ts';
import { formatHoldings } from './format-holdings.ts';

interface ResetOptions extends SpecOptions, RunOptions {
  confirm?: string;
}

function markIn(token: string, node: string): string {
  const [, name, mark] = /^(.+)@(.+)$/.exec(token.toLowerCase()) ?? [];
  const parsed = markSchema.safeParse(mark);
  if (name === node && parsed.success) return parsed.data;
  throw new Error(
    `--confirm ${token}: write it as ${node}@MARK. The command shows the mark without --confirm.`,
  );
}

function describeResult(node: string, { holdings }: ExecutionDetail): string {
  return holdings
    ? `${node} is clean, and can join any cluster.`
    : `${node} holds nothing of Keelson's. Nothing was changed.`;
}

export async function reset(given: string, options: ResetOptions): Promise<void> {
  const node = given.toLowerCase();
  let mark = options.confirm === undefined ? undefined : markIn(options.confirm, node);
  const { name, spec } = await loadNamedSpec(options);

  if (mark === undefined) {
    const client = await connect({ dials: true });
    const look = await follow(client, await client.resetNode(name, { spec, node }));
    const { holdings } = look;
    const asks = !options.yes && process.stdin.isTTY;
    if (options.json && !(holdings && asks && look.status === 'SUCCEEDED')) printJson(look);
    requireSuccess(look);
    if (!holdings) return options.json ? undefined : print(describeResult(node, look));
    tell(`\n${formatHoldings(node, holdings)}\n`);
    if (!asks) throw new Error(`Nothing was changed. To erase this, add --confirm ${node}@${holdings.mark}`);
    await confirmErasures([node]);
    mark = holdings.mark;
  }

  const client = await connect({ resumes: name });
  const started = await client.resetNode(name, { spec, node, mark });
  await seeThrough(client, started, options, async (execution) => describeResult(node, execution));
}
