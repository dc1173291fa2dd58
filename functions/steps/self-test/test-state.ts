import { randomBytes, randomUUID } from 'node:crypto';
import { counted } from '../../../shared/contract/counted.ts';
import * as may from '../../runtime/may.ts';
import { runStep } from '../../runtime/step.ts';
import type { StepContext } from '../../runtime/step-context.ts';
import { attempt, NotTried } from './report.ts';

const SAMPLED_CLUSTERS = 20;
/** Three ticks. */
const LONGEST_SILENCE_MS = 15 * 60_000;

function wayTo(endpoint: string): string {
  return `If the steps run in a VPC, give their subnets a NAT gateway or ${endpoint}.`;
}

function requireSame(written: Uint8Array, read: Uint8Array): void {
  if (Buffer.compare(written, read) !== 0) throw new Error('What came back is not what was sent.');
}

async function tryKey({ services: { dataKeys }, cluster }: StepContext): Promise<string> {
  const seal = { cluster: cluster.id, purpose: 'facts' } as const;
  const { key, wrapped } = await dataKeys.generate(seal);
  requireSame(key, await dataKeys.unwrap(wrapped, seal));
  return 'A data key was made and unwrapped.';
}

async function tryBucket({ services: { blobs }, cluster }: StepContext): Promise<string> {
  const [name, bytes] = [`${cluster.id}/facts/${randomUUID()}`, randomBytes(32)];
  await blobs.put(name, bytes);
  requireSame(bytes, await blobs.get(name));
  await blobs.delete(name);
  return 'An object was written, read and deleted.';
}

async function openStoredSpecs({ store }: StepContext): Promise<string> {
  const { items } = await store.clusters.list({ limit: SAMPLED_CLUSTERS });
  const built = items.filter(({ generation }) => generation > 0);
  for (const cluster of built) await store.stateOf(cluster).generation();
  return built.length > 0
    ? `The specs of ${counted(built.length, 'cluster')} opened.`
    : 'There is no cluster yet.';
}

async function trySchedule({ services }: StepContext): Promise<string> {
  const { createdAt, last } = await services.workflows.ticks();
  const isRecent = (time: Date): boolean => Date.now() - time.getTime() < LONGEST_SILENCE_MS;
  if (!last && isRecent(createdAt)) throw new NotTried('A new stack has its first tick within 5 minutes.');
  if (!last || !isRecent(last.startedAt)) throw new Error('There has been no tick for 15 minutes.');
  const at = last.startedAt.toISOString();
  if (!['RUNNING', 'SUCCEEDED'].includes(last.status))
    throw new Error(`The tick at ${at} is ${last.status}.`);
  return `The last tick was at ${at}.`;
}

/** It runs where the steps that connect to hosts do, since those are the ones that may have no way to AWS. */
export default runStep(
  {
    name: 'test-state',
    title: 'Test the state',
    needs: [
      may.readGeneration,
      {
        query: ['CLUSTERS'],
        seal: ['facts'],
        open: ['facts'],
        discard: ['facts'],
        watchesTicks: true,
        dials: true,
      },
    ],
  },
  async (context) => {
    await context.report('done', 'A step read and wrote an item.', 'Table');
    await Promise.all([
      attempt(
        context,
        'Key',
        `The key must be enabled, and its policy must let the account's IAM policies grant its use. ${wayTo('an interface endpoint for kms')}`,
        () => tryKey(context),
      ),
      attempt(context, 'Bucket', `Check the bucket's policy. ${wayTo('a gateway endpoint for S3')}`, () =>
        tryBucket(context),
      ),
      attempt(
        context,
        'Stored clusters',
        'Deploy with the key and the bucket that belong to this table.',
        () => openStoredSpecs(context),
      ),
      attempt(
        context,
        'Schedule',
        `Enable the stack's rule in EventBridge, and read the newest execution of the reconcile machine. ${wayTo('an interface endpoint for states')}`,
        () => trySchedule(context),
      ),
    ]);
    return { summary: 'tested' };
  },
);
