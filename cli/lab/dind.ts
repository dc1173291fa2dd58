// RKE's `dind` ran each node in a local container. Here each node gets a host of the lab.

import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { z } from 'zod';
import type { Spec } from '../../shared/spec/schema.ts';
import { resolveRelease } from '../../shared/spec/versions.ts';
import type { SpecOptions } from '../spec/named-spec.ts';
import { tell } from '../terminal/output.ts';
import { exec, startLab } from './lab.ts';

/** Set for the command that runs in the lab's network: the path of the lab's own spec. */
const LAB_SPEC = 'KEELSON_DIND_SPEC';

interface Named {
  name: string;
  spec: Spec;
}

const labSpecSchema = z.looseObject({
  ssh_key_path: z.string(),
  nodes: z.array(z.looseObject({ address: z.string(), user: z.string() })),
});

/** Names, roles, labels and settings stay the user's. How hosts are reached, and what they download, are the lab's. */
export function fittedToLab(spec: Spec, labSpec: string): object {
  const { ssh_key_path, nodes, cluster_name, agent, ...lab } = labSpecSchema.parse(parse(labSpec));
  const { dind, bastion_host, ssh_key_passphrase, ssh_agent_auth, ssh_cert, ssh_key_path: _, ...base } = spec;
  return {
    cluster_yaml: JSON.stringify({ ...base, nodes: undefined }),
    ...lab,
    ssh_key: readFileSync(ssh_key_path, 'utf8'),
    ...(spec.agent && { agent }),
    nodes: spec.nodes.map(({ hostname_override, role, labels, taints }, index) => ({
      ...nodes[index],
      hostname_override,
      role,
      labels,
      taints,
    })),
  };
}

export async function onLabHosts({ name, spec }: Named, { file }: SpecOptions): Promise<Named | undefined> {
  const labSpec = process.env[LAB_SPEC];
  if (labSpec) {
    const { parseResolvedSpec } = await import('../../shared/validate/resolved.ts');
    const result = parseResolvedSpec(fittedToLab(spec, readFileSync(labSpec, 'utf8')));
    if (result.ok && result.spec) return { name, spec: result.spec };
    throw new Error(result.problems.map(({ path, message }) => `${path}: ${message}`).join('\n'));
  }
  if (file === '-') throw new Error('A spec with dind has to be a file.');
  const lab = await startLab({
    controlPlanes: 1,
    workers: spec.nodes.length - 1,
    kubernetesVersion: spec.kubernetes_version && `v${resolveRelease(spec).versions.kubernetes}`,
  });
  process.env[LAB_SPEC] = lab.specPath;
  await exec([process.execPath, ...process.argv.slice(1)]);
  tell(
    "The cluster is in the lab. Put 'keelson lab exec --' before other commands, and end it with 'keelson lab down'.",
  );
  return undefined;
}
