// Answers CloudFormation's requests about a `KeelsonCluster`. Each may arrive more than once.
import { z } from 'zod';
import { sha256 } from '../../shared/base/digest.ts';
import { messageOf } from '../../shared/base/errors.ts';
import type { KeelsonClient } from '../../shared/contract/client.ts';
import type { Execution } from '../../shared/contract/execution.ts';
import { unlessMissing } from '../../shared/contract/transport.ts';
import { declare, ended, requireSuccess, StillRunning } from './declare.ts';

/** On the cluster. Only the resource that it names may destroy it. */
export const OWNER_LABEL = 'keelson-resource';

/** CloudFormation waits an hour for one resource. */
const ANSWER_WITHIN_MS = 55 * 60_000;
/** A response may have 4,096 bytes. */
const MAX_REASON_LENGTH = 900;
const NO_EXECUTION = 'none';

// CloudFormation turns every value into text.
const clusterSchema = z.object({
  Name: z.string(),
  Spec: z.string(),
  Confirm: z.array(z.string()).default([]),
  Adopt: z.stringbool().default(false),
});
const waitSchema = z.object({ Name: z.string(), ExecutionId: z.string(), IsLast: z.stringbool() });

const eventSchema = z.looseObject({
  RequestType: z.enum(['Create', 'Update', 'Delete']),
  RequestId: z.string(),
  ResponseURL: z.string(),
  StackId: z.string(),
  LogicalResourceId: z.string(),
  PhysicalResourceId: z.string().optional(),
  ResourceProperties: z.looseObject({ Name: z.string() }),
  /** Our own, in the event with which a function hands on to the next. */
  ReceivedAt: z.number().default(() => Date.now()),
});
type Event = z.infer<typeof eventSchema>;

export interface Surroundings {
  client: KeelsonClient;
  /** When this call has to stop waiting. */
  until: number;
  stackStatus(stackId: string): Promise<string>;
  /** Has another call go on with the event. */
  handOn(event: Event): Promise<void>;
  respond(url: string, body: string): Promise<void>;
}

/** By the stack's name and not its id, so that a stack which is made again after a failure knows its cluster. */
function ownerOf({ StackId, LogicalResourceId }: Event): string {
  return sha256(`${StackId.split('/', 2).join('/')}/${LogicalResourceId}`).slice(0, 16);
}

async function startChange({ client, until }: Surroundings, event: Event): Promise<Execution> {
  const { Name: name, Spec, Confirm: confirm, Adopt } = clusterSchema.parse(event.ResourceProperties);
  if ((event.PhysicalResourceId ?? name) !== name)
    throw new Error(`A cluster cannot be renamed. This one is "${event.PhysicalResourceId}".`);
  const owner = ownerOf(event);
  const existing = await client.status(name).catch(unlessMissing);
  // 'keelson up' from a file drops the label, which does not make the cluster another's.
  const itsOwner = existing?.labels?.[OWNER_LABEL] ?? (event.RequestType === 'Update' ? owner : undefined);
  if (existing && itsOwner !== owner && !Adopt)
    throw new Error(
      `The home has a cluster "${name}" that is not this resource's. To take it over, set adopt: true.`,
    );
  const spec = z
    .looseObject({ labels: z.record(z.string(), z.unknown()).optional() })
    .parse(JSON.parse(Spec));
  const labels = { ...spec.labels, [OWNER_LABEL]: owner };
  return declare(client, { name, spec: { ...spec, labels }, confirm, key: event.RequestId }, until);
}

async function destroyIfOwn({ client, until }: Surroundings, event: Event): Promise<void> {
  const name = event.PhysicalResourceId ?? '';
  const existing = await client.status(name).catch(unlessMissing);
  if (existing?.labels?.[OWNER_LABEL] !== ownerOf(event)) return;
  requireSuccess(await ended(client, await client.destroy(name, {}, event.RequestId), until));
}

/** Returns the id of the execution that the next resource has to wait for. */
async function act(surroundings: Surroundings, event: Event, isLastChance: boolean): Promise<string> {
  const { client, until } = surroundings;
  // Going back could mean an older Kubernetes, or fewer nodes. The next deployment goes on from where the cluster is.
  if ((await surroundings.stackStatus(event.StackId)).includes('ROLLBACK')) return NO_EXECUTION;
  const wait = waitSchema.safeParse(event.ResourceProperties).data;
  if (event.RequestType === 'Delete') {
    if (!wait) await destroyIfOwn(surroundings, event);
    return NO_EXECUTION;
  }
  if (wait?.ExecutionId === NO_EXECUTION) return NO_EXECUTION;
  const execution = wait
    ? { cluster: wait.Name, id: wait.ExecutionId }
    : await startChange(surroundings, event);
  try {
    requireSuccess(await ended(client, execution, until));
  } catch (error) {
    if (!(error instanceof StillRunning && isLastChance && !wait?.IsLast)) throw error;
  }
  return execution.id;
}

export async function answerCloudFormation(input: unknown, surroundings: Surroundings): Promise<void> {
  const event = eventSchema.parse(input);
  const {
    RequestId,
    StackId,
    LogicalResourceId,
    ResourceProperties,
    PhysicalResourceId = ResourceProperties.Name,
  } = event;
  const deadline = event.ReceivedAt + ANSWER_WITHIN_MS;
  const isLastChance = deadline <= surroundings.until;
  const until = Math.min(deadline, surroundings.until);
  const outcome = await act({ ...surroundings, until }, event, isLastChance)
    .then((ExecutionId) => ({ Status: 'SUCCESS', Data: { Name: ResourceProperties.Name, ExecutionId } }))
    .catch((error: unknown) => {
      if (error instanceof StillRunning && !isLastChance) return surroundings.handOn(event);
      throw error;
    })
    .catch((error: unknown) => ({ Status: 'FAILED', Reason: messageOf(error).slice(0, MAX_REASON_LENGTH) }));
  if (!outcome) return;
  const body = { RequestId, StackId, LogicalResourceId, PhysicalResourceId, ...outcome };
  await surroundings.respond(event.ResponseURL, JSON.stringify(body));
}
