import { connect } from '../connect.ts';
import { type RunOptions, seeThrough } from '../executions/see-through.ts';
import { confirmByName, requireTerminal } from '../terminal/output.ts';

export async function destroy(name: string, options: RunOptions & { force?: boolean }): Promise<void> {
  if (!options.yes) {
    requireTerminal();
    const { nodes, linked } = await (await connect()).status(name);
    const hosts = nodes.map((node) => node.name).join(', ') || 'no host';
    await confirmByName(
      name,
      linked
        ? 'Keelson did not build this cluster, and only unlinks it.'
        : `This erases Kubernetes and etcd's data from: ${hosts}. Its backups there and in this home go too.`,
    );
  }
  const client = await connect({ resumes: name });
  const { linked } = await client.status(name);
  const started = await client.destroy(name, { force: options.force });
  await seeThrough(
    client,
    started,
    options,
    async ({ plan }) => plan?.notes[0] ?? `${name} is ${linked ? 'unlinked' : 'destroyed'}.`,
  );
}
