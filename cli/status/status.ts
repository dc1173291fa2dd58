import { isReady } from '../../shared/base/conditions.ts';
import { pollUntilClear } from '../../shared/base/poll.ts';
import { isSelector, SELECTOR_SYNTAX } from '../../shared/contract/selector.ts';
import { connect } from '../connect.ts';
import { follow, requireSuccess } from '../executions/follow.ts';
import { fluxStatus } from '../flux/format-flux.ts';
import { print, printJson, tell } from '../terminal/output.ts';
import { formatList, formatStatus } from './format-status.ts';

interface ReadOptions {
  json?: boolean;
}

/** An agent that found nobody listening tries again within 15 seconds. */
const RECONNECT_MS = 20_000;

export async function list({ json, selector }: ReadOptions & { selector?: string }): Promise<void> {
  if (selector !== undefined && !isSelector(selector)) throw new Error(`--selector: ${SELECTOR_SYNTAX}`);
  const clusters = await (await connect()).list(selector);
  if (json) printJson(clusters);
  else print(formatList(clusters));
}

export async function status(
  name: string,
  { json, wait, check }: ReadOptions & { wait?: boolean; check?: boolean },
): Promise<void> {
  const client = await connect({ dials: check });
  if (check) requireSuccess(await follow(client, await client.check(name)));
  let cluster = await client.status(name);
  if (
    cluster.agent?.state === 'NotListening' &&
    wait !== false &&
    (!check || cluster.agent.externallyManaged)
  ) {
    tell("This home was not running. Waiting for the agent's next heartbeat; --no-wait skips this.");
    await pollUntilClear(RECONNECT_MS, async () => {
      cluster = await client.status(name);
      return cluster.agent?.state === 'NotListening' ? 'silent' : undefined;
    });
  }
  const flux = cluster.parts.some(({ type }) => type === 'Flux') ? await fluxStatus(client, name) : undefined;
  if (json) printJson({ ...cluster, ...flux?.json });
  else print([formatStatus(cluster), flux?.text].filter(Boolean).join('\n\n'));
  if (check && !isReady(cluster.conditions)) process.exitCode = 1;
}
