import { interruptsApi, type Maintenance } from '../../shared/contract/maintenance.ts';
import { connect } from '../connect.ts';
import { type RunOptions, seeThrough } from '../executions/see-through.ts';
import { describeReadiness } from '../status/readiness.ts';
import { confirmQuestion, requireTerminal, tell } from '../terminal/output.ts';

export async function maintain(
  action: Maintenance,
  name: string,
  given: string[],
  options: RunOptions & { all?: boolean },
): Promise<void> {
  const { all = false, yes } = options;
  if (all === given.length > 0) throw new Error('Name the nodes, or give --all.');
  const nodes = given.map((node) => node.toLowerCase());
  const mayReboot = action === 'reboot' || action === 'patch';
  if (mayReboot && !yes) requireTerminal();
  const client = await connect({ resumes: name });
  if (mayReboot && interruptsApi((await client.status(name)).nodes, (node) => all || nodes.includes(node)))
    tell(`${name} has too few servers to spare one, so its API is down while one of them reboots.`);
  const subject = `${all ? 'every node' : nodes.join(', ')} of ${name}`;
  if (mayReboot && !yes)
    await confirmQuestion(
      action === 'reboot' ? `Reboot ${subject}?` : `Patch ${subject}, and reboot where that is needed?`,
    );
  const started = await client.maintain(name, { action, nodes: all ? 'all' : nodes });
  await seeThrough(client, started, options, async () =>
    action === 'drain'
      ? `Until 'keelson node uncordon ${name} ${all ? '--all' : nodes.join(' ')}', no pod is scheduled there.`
      : describeReadiness(client, name),
  );
}
