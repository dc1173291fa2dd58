// `npm start`: builds a cluster, in the lab or from a spec, and shows that it works.

import { mkdir } from 'node:fs/promises';
import { relative, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Command, Option } from 'commander';
import { currentHome } from '../infra/embedded/home.ts';
import { isReady } from '../shared/base/conditions.ts';
import { messageOf } from '../shared/base/errors.ts';
import type { KeelsonClient } from '../shared/contract/client.ts';
import type { Outputs } from '../shared/contract/cluster.ts';
import { KubeClient } from '../shared/kube/client.ts';
import { controlPlanesOf } from '../shared/model/generation.ts';
import { isLinked, type Spec } from '../shared/spec/schema.ts';
import { Connections } from '../shared/ssh/connections.ts';
import { applySpec } from './apply/apply-spec.ts';
import type { UpOptions } from './apply/preview.ts';
import { connect } from './connect.ts';
import { demonstrate } from './lab/demo.ts';
import { exec, kubeconfigPath, startLab } from './lab/lab.ts';
import { refuseRepeatedOptions } from './program/repeated-options.ts';
import { loadNamedSpec } from './spec/named-spec.ts';
import { status } from './status/status.ts';
import { print, table, tell } from './terminal/output.ts';
import { writePrivately } from './terminal/private-file.ts';

interface StartOptions extends Partial<UpOptions> {
  inLab?: boolean;
}

const KEELSON = relative(process.cwd(), fileURLToPath(new URL('keelson.js', import.meta.url)));

/** Through SSH, like the steps, since the API's port may be closed to this machine. */
async function showTraffic(
  client: KeelsonClient,
  name: string,
  spec: Spec,
  outputs: Outputs,
): Promise<string> {
  const { nodes, conditions, bastionHostKey } = await client.status(name);
  if (!isReady(conditions) || spec.dns.provider === 'none')
    return 'Pods cannot call each other by name until you install the network and DNS.';
  const connections = new Connections(
    spec,
    {
      node: async (node) => nodes.find((candidate) => candidate.name === node)?.hostKey,
      bastion: async () => bastionHostKey,
    },
    process.env.SSH_AUTH_SOCK,
  );
  try {
    const access = {
      ca: outputs.caCrt,
      credentials: { certificate: outputs.clientCert, key: outputs.clientKey },
    };
    return await demonstrate(await KubeClient.connect(connections, controlPlanesOf(spec), access), outputs);
  } finally {
    connections.close();
  }
}

function nextSteps(name: string, kubeconfig: string, inLab?: boolean): string {
  const keelson = inLab ? `${KEELSON} lab exec -- keelson` : KEELSON;
  const kubectl = `kubectl --kubeconfig ${kubeconfig} get nodes`;
  return table([
    ['Use kubectl:', inLab ? `${KEELSON} lab exec -- ${kubectl}` : kubectl],
    ['See its state:', `${keelson} status ${name}`],
    ['See it in a browser:', `${KEELSON} ${inLab ? 'lab console' : 'console'}`],
    ['Take it down:', inLab ? `${KEELSON} lab down` : `${keelson} destroy ${name}`],
  ]);
}

async function start({ file, inLab, ...options }: StartOptions): Promise<void> {
  if (file === undefined) {
    const { specPath } = await startLab({ controlPlanes: 3, workers: 2 });
    return exec([process.execPath, fileURLToPath(import.meta.url), '--file', specPath, '--yes', '--in-lab']);
  }
  const { name, spec } = await loadNamedSpec({ file, name: options.name });
  await applySpec(name, spec, { ...options, yes: options.yes || !process.stdin.isTTY });

  if (isLinked(spec)) return status(name, {});

  const client = await connect();
  const outputs = await client.outputs(name);
  const { directory } = currentHome();
  await mkdir(directory, { recursive: true, mode: 0o700 });
  await writePrivately(kubeconfigPath(directory, name), outputs.kubeConfigYaml);
  tell('Starting two pods to try the network ...');
  print(`${await showTraffic(client, name, spec, outputs)}\n`);
  await status(name, {});
  print(`\n${nextSteps(name, kubeconfigPath(directory, name), inLab)}`);
}

// npm runs scripts in the package's folder, and paths are meant from where the user typed.
const typedIn = process.env.INIT_CWD;

const command = new Command('npm start --')
  .description(
    'Builds a cluster and shows a pod answering through a Service. Without -f, it does so in a local lab.',
  )
  .option('-f, --file <path>', 'a spec for your own machines', (path) =>
    path === '-' ? path : resolve(typedIn ?? '', path),
  )
  .option('--name <name>', 'the cluster, if the spec has no cluster_name')
  .option('-y, --yes', 'do not ask')
  .addOption(new Option('--in-lab').hideHelp())
  .action(start);

await refuseRepeatedOptions(command)
  .parseAsync()
  .catch((error: unknown) => {
    tell(messageOf(error));
    process.exitCode = 1;
  });
