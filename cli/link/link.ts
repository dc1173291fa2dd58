import { applySpec } from '../apply/apply-spec.ts';
import { connect } from '../connect.ts';
import { type RunOptions, seeThrough } from '../executions/see-through.ts';
import { confirmByName } from '../terminal/output.ts';
import { type LinkFlags, specOfFlags } from './link-spec.ts';

export async function link(name: string, options: LinkFlags & RunOptions): Promise<void> {
  await applySpec(name, await specOfFlags(name, options), options);
}

export async function unlink(name: string, options: RunOptions & { force?: boolean }): Promise<void> {
  if (!options.yes) {
    await confirmByName(
      name,
      "This removes Keelson's agent and service account, and forgets the cluster. Its workloads and Flux stay.",
    );
  }
  const client = await connect({ resumes: name });
  const started = await client.agent.unlink(name, { force: options.force });
  await seeThrough(client, started, options, async () => `${name} is unlinked.`);
}
