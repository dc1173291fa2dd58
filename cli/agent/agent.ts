import { yamlDocuments } from '../../shared/base/yaml.ts';
import type { AgentManifest } from '../../shared/contract/agent.ts';
import { agentObjects } from '../../shared/parts/agent/objects.ts';
import { agentSchema } from '../../shared/spec/blocks/agent.ts';
import { connect } from '../connect.ts';
import { type RunOptions, seeThrough } from '../executions/see-through.ts';
import { checkSpecFile } from '../spec/parse-file.ts';
import { confirmByName, formatProblems, print, printJson, tell } from '../terminal/output.ts';

export async function rotate(name: string, options: RunOptions): Promise<void> {
  const client = await connect({ resumes: name });
  const started = await client.agent.rotate(name);
  await seeThrough(client, started, options, async () => `The agent of ${name} has a new credential.`);
}

export async function revoke(name: string, { json, yes }: RunOptions): Promise<void> {
  if (!yes)
    await confirmByName(name, "The agent's heartbeats will be refused until it gets a new credential.");
  const status = await (await connect()).agent.revoke(name);
  if (json) return printJson(status);
  const renewal = status.externallyManaged ? `render agent --cluster ${name}` : `agent rotate ${name}`;
  print(`The agent's credential is revoked. 'keelson ${renewal}' issues a new one.`);
}

async function renderOffline(file: string): Promise<AgentManifest> {
  const { ok, problems, spec } = await checkSpecFile(file);
  for (const line of formatProblems(file, problems)) tell(line);
  if (!ok || !spec) throw new Error(`${file} has errors.`);
  const agent = spec.agent ?? agentSchema.parse({});
  if (!agent.enabled) throw new Error(`${file} turns the agent off.`);
  tell(
    'These are for review: they hold no credential, and secrets are masked. To apply the agent yourself, ' +
      "link the cluster as externally managed, and run 'keelson render agent --cluster NAME'.",
  );
  const objects = agentObjects(spec, agent, 'unassigned');
  return { objects, yaml: yamlDocuments(objects) };
}

export async function renderAgent(options: {
  file: string;
  cluster?: string;
  json?: boolean;
}): Promise<void> {
  const manifest = options.cluster
    ? await (await connect()).agent.issueManifest(options.cluster)
    : await renderOffline(options.file);
  if (options.json) printJson(manifest);
  else print(manifest.yaml.trimEnd());
}
