import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { partConditionSchema } from '../contract/cluster.ts';
import { failureSchema, operationSchema } from '../contract/execution.ts';
import { driftSchema, suspensionSchema } from '../contract/repair.ts';
import type { Page } from '../contract/requests.ts';
import { rotationStatusSchema } from '../contract/rotation.ts';
import { homeBackupSchema, hostedBackupSchema } from '../contract/snapshots.ts';
import { takeoverStageSchema } from '../contract/takeover.ts';
import { warningSchema } from '../contract/warnings.ts';
import { PermanentError } from '../errors.ts';
import { rolledOutSchema, standingSchema } from '../fleet/stored.ts';
import { storedForm } from '../format/forms.ts';
import { type StoredHealth, storedHealthSchema } from '../health/stored.ts';
import { laterThan } from '../host/marks.ts';
import { repairCountsSchema } from '../repair/recurrence.ts';
import { ABSENT, type Condition, type Key, type Table } from './table.ts';

const lockSchema = z.object({ runId: z.string(), operation: operationSchema, executionArn: z.string() });
export type Lock = z.infer<typeof lockSchema>;

/** The one item that says where a cluster stands. Everything else is stored under its id. */
export const clusterSchema = z.object({
  name: z.string(),
  id: z.string(),
  /** Raised each time the lock is taken, so it tells runs apart and never homes. */
  epoch: z.number(),
  /** With `generation`, the marks by which hosts tell a home that is out of date. */
  tenure: z.number().optional(),
  revision: z.number().optional(),
  lock: lockSchema.optional(),
  /** 0 until a spec has passed preflight, which is before any host is written to. */
  generation: z.number(),
  appliedGeneration: z.number(),
  kubernetesVersion: z.string().optional(),
  nodeCount: z.number(),
  bastion: z.object({ endpoint: z.string(), hostKey: z.string() }).optional(),
  /** Set once a host may have been cleaned, from when only `destroy` can go on. */
  destroying: z.boolean().optional(),
  health: storedHealthSchema.optional(),
  /** The kind of the last notice about its health. */
  announcedHealth: z.string().optional(),
  /** Something else built it. */
  linked: z.boolean().optional(),
  /** Set from before an agent is installed until it is gone. `listen` is where an embedded home listens for it. */
  agent: z.object({ listen: z.string().optional() }).optional(),
  parts: z.array(partConditionSchema).optional(),
  labels: z.record(z.string(), z.string()).optional(),
  fleet: standingSchema.optional(),
  rolledOut: rolledOutSchema.optional(),
  /** Without `operation` if a check found it. */
  failure: failureSchema.extend({ operation: operationSchema.optional() }).optional(),
  checkSeconds: z.number().optional(),
  /** In milliseconds since 1970. */
  nextCheckAt: z.number().optional(),
  /** How many checks in a row have found something wrong. */
  troubledChecks: z.number().optional(),
  repairPolicy: z.enum(['repair', 'report', 'suspended']).optional(),
  suspension: suspensionSchema.optional(),
  heldNodes: z.array(z.string()).optional(),
  /** Counts the changes to the two above, which are made without the lock. */
  steering: z.number().optional(),
  drift: driftSchema.optional(),
  repairCounts: repairCountsSchema.optional(),
  /** Why the schedule no longer repairs it. */
  repairHalt: z.string().optional(),
  rotation: rotationStatusSchema.optional(),
  /** Its keys have changed, and no run has yet brought every host to them. */
  isRekeying: z.boolean().optional(),
  /** Set once etcd's data may have been replaced, from when only a restore or `destroy` can go on. */
  isRestoring: z.boolean().optional(),
  /** The snapshot that the spec's `restore` names, and the first generation that did. */
  specRestore: z.object({ snapshot: z.string(), generation: z.number() }).optional(),
  takeover: takeoverStageSchema.optional(),
  certificatesExpireAt: z.string().optional(),
  /** The newest backup that the last look at the hosts found. */
  newestBackup: hostedBackupSchema.optional(),
  /** How often the home is to take a backup unasked. */
  homeBackupSeconds: z.number().optional(),
  /** The newest of the home's copies, so that no check or list has to read those. */
  homeBackup: homeBackupSchema.optional(),
  /** When a copy was last tried, in milliseconds since 1970, and why it failed. One that succeeds clears both. */
  homeBackupTriedAt: z.number().optional(),
  homeBackupFailure: z.string().optional(),
  recoveryKeyReadAt: z.string().optional(),
  /** What the last check found. */
  warnings: z.array(warningSchema).optional(),
  /** The kinds among those that the schedule has published. */
  announcedWarnings: z.array(z.string()).optional(),
  destroySeconds: z.number().optional(),
  /** Set while the cluster belongs to another home. This one may then only forget it, or import it back. */
  exportedAt: z.string().optional(),
});
export type Cluster = z.infer<typeof clusterSchema>;

const CLUSTER = storedForm('cluster', clusterSchema);

const PARTITION = 'CLUSTERS';

function keyOf(name: string): Key {
  return { pk: PARTITION, sk: name };
}

function heldBy({ id, epoch }: Cluster): Condition {
  return {
    expression: '#id = :id AND #epoch = :epoch AND attribute_exists(#lock)',
    values: { ':id': id, ':epoch': epoch },
  };
}

function untouchedSince({ id, epoch, nextCheckAt = 0 }: Cluster): Condition {
  const sameCheck = '(attribute_not_exists(#nextCheckAt) OR #nextCheckAt = :nextCheckAt)';
  return {
    expression: `#id = :id AND #epoch = :epoch AND attribute_not_exists(#lock) AND ${sameCheck}`,
    values: { ':id': id, ':epoch': epoch, ':nextCheckAt': nextCheckAt },
  };
}

export function supersededError(): PermanentError {
  return new PermanentError({
    cause: 'This execution no longer holds the lock: it was stopped, or a newer one took over.',
    remedy: 'Look at `keelson executions`, and start a new run if one is needed.',
  });
}

export function blankCluster(name: string, id: string = randomUUID()): Cluster {
  return { name, id, epoch: 0, generation: 0, appliedGeneration: 0, nodeCount: 0 };
}

export class Clusters {
  constructor(private readonly table: Table) {}

  get(name: string): Promise<Cluster | undefined> {
    return this.table.get(keyOf(name), CLUSTER);
  }

  list(paging: { after?: string; limit?: number }): Promise<Page<Cluster>> {
    return this.table.page({ pk: PARTITION, ...paging }, CLUSTER);
  }

  all(): Promise<Cluster[]> {
    return this.table.all({ pk: PARTITION }, CLUSTER);
  }

  /** For writers without the lock. False if a run or another check has touched it since `cluster` was read. */
  updateIfIdle(cluster: Cluster, changes: Partial<Cluster>): Promise<boolean> {
    return this.table.update(keyOf(cluster.name), changes, untouchedSince(cluster));
  }

  /** Needs no lock. False if a later look has been stored. */
  recordHealth(
    { name, id }: Cluster,
    health: StoredHealth,
    found?: Partial<Pick<Cluster, 'nodeCount' | 'kubernetesVersion' | 'warnings' | 'newestBackup'>>,
  ): Promise<boolean> {
    return this.table.update(
      keyOf(name),
      { health, ...found },
      {
        expression: '#id = :id AND (attribute_not_exists(#health) OR #health.#checkedAt <= :checkedAt)',
        values: { ':id': id, ':checkedAt': health.checkedAt },
      },
    );
  }

  /** Needs no lock. False if the cluster is gone. */
  noteBackups(
    { name, id }: Cluster,
    changes: Partial<
      Pick<Cluster, 'newestBackup' | 'homeBackup' | 'homeBackupTriedAt' | 'homeBackupFailure'>
    >,
  ): Promise<boolean> {
    return this.table.update(keyOf(name), changes, { expression: '#id = :id', values: { ':id': id } });
  }

  /** Works while a run holds the lock, and outdates a check under way. False if someone else steered it first. */
  steer({ name, id, steering = 0 }: Cluster, changes: Partial<Cluster>): Promise<boolean> {
    return this.table.update(
      keyOf(name),
      { ...changes, steering: steering + 1, nextCheckAt: Date.now() },
      {
        expression: '#id = :id AND (attribute_not_exists(#steering) OR #steering = :steering)',
        values: { ':id': id, ':steering': steering },
      },
    );
  }

  replace(previous: Cluster | undefined, cluster: Cluster): Promise<boolean> {
    return this.table.put(keyOf(cluster.name), cluster, previous ? untouchedSince(previous) : ABSENT);
  }

  async getOrCreate(name: string): Promise<Cluster> {
    const existing = await this.get(name);
    if (existing) return existing;
    const cluster = blankCluster(name);
    return (await this.table.put(keyOf(name), cluster, ABSENT)) ? cluster : this.getOrCreate(name);
  }

  /** Takes the lock, unless someone else has since `cluster` was read. The caller judges the present holder. */
  takeLock(cluster: Cluster, lock: Lock): Promise<boolean> {
    return this.table.update(
      keyOf(cluster.name),
      { lock, epoch: laterThan(cluster.epoch) },
      { expression: '#id = :id AND #epoch = :epoch', values: { ':id': cluster.id, ':epoch': cluster.epoch } },
    );
  }

  /** For the lock's holder only. */
  async update(cluster: Cluster, changes: Partial<Cluster>): Promise<void> {
    if (!(await this.table.update(keyOf(cluster.name), changes, heldBy(cluster)))) throw supersededError();
  }

  /** Frees the lock in the same write as the outcome. Does nothing if it has passed to another run. */
  async release(cluster: Cluster, outcome: Partial<Cluster>): Promise<void> {
    await this.table.update(keyOf(cluster.name), { ...outcome, lock: undefined }, heldBy(cluster));
  }

  async delete(cluster: Cluster): Promise<void> {
    if (!(await this.table.delete(keyOf(cluster.name), heldBy(cluster)))) throw supersededError();
  }
}
