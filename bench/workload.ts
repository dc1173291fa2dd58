// The finishing line, which is the same for every contender.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { LabHost } from '../infra/lab/index.ts';
import { messageOf } from '../shared/base/errors.ts';
import { pollUntilClear } from '../shared/base/poll.ts';
import type { Site } from './site.ts';

const TIMEOUT_MS = 240_000;
/** Inside every contender's service range. */
const SERVICE_ADDRESS = '10.43.0.80';

export async function retried(attempt: () => Promise<unknown>): Promise<void> {
  const problem = await pollUntilClear(TIMEOUT_MS, () => attempt().then(() => undefined, messageOf));
  if (problem) throw new Error(problem);
}

export function awaitReady(site: Site, hosts: LabHost[]): Promise<void> {
  const nodes = hosts.map(({ name }) => `node/${name}`);
  return retried(() => site.exec('kubectl', 'wait', '--for=condition=Ready', '--timeout=60s', ...nodes));
}

/** A pod on one worker gets a page from a pod on the other, through a Service. */
export async function awaitAnswer(site: Site): Promise<void> {
  const pod = (name: string, host: LabHost | undefined, script: string): object => ({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name, labels: { name } },
    spec: {
      nodeName: host?.name,
      restartPolicy: 'OnFailure',
      containers: [{ name, image: site.lab.images.busybox, command: ['sh', '-c', script] }],
    },
  });
  const items = [
    {
      apiVersion: 'v1',
      kind: 'Service',
      metadata: { name: 'web' },
      spec: { clusterIP: SERVICE_ADDRESS, selector: { name: 'web' }, ports: [{ port: 80 }] },
    },
    pod('web', site.workers[0], 'mkdir /www && echo hello >/www/index.html && exec httpd -f -h /www'),
    pod('client', site.workers[1], `until timeout 1 wget -qO- ${SERVICE_ADDRESS}; do sleep 0.2; done`),
  ];
  await writeFile(
    join(site.folder, 'workload.json'),
    JSON.stringify({ apiVersion: 'v1', kind: 'List', items }),
  );
  await retried(() => site.exec('kubectl', 'apply', '--validate=false', '-f', 'workload.json'));
  await site.exec(
    'kubectl',
    'wait',
    '--for=jsonpath={.status.phase}=Succeeded',
    '--timeout=240s',
    'pod/client',
  );
}

/** In place of those pods, which no drain would move. */
export async function deployWorkload(site: Site): Promise<void> {
  const command = ['sh', '-c', 'trap exit TERM; sleep 86400 & wait'];
  await site.exec('kubectl', 'delete', 'pod', 'web', 'client', '--now');
  await site.exec(
    'kubectl',
    'create',
    'deployment',
    'idle',
    '--replicas=4',
    `--image=${site.lab.images.busybox}`,
    '--',
    ...command,
  );
  await site.exec('kubectl', 'rollout', 'status', 'deployment/idle');
}
