import { PermanentError } from '../base/errors.ts';
import type { Page } from '../contract/requests.ts';
import { storedForm } from '../format/forms.ts';
import { blankCluster, type Cluster, clusterSchema, type Lock } from '../model/cluster.ts';
import type { StoredHealth } from '../model/health.ts';
import { laterThan } from '../model/marks.ts';
import { ABSENT, type Condition, type Key, type Table } from './table.ts';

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

  /** A new one has its labels from the start, since its creator's grant may rest on them. */
  async getOrCreate(name: string, labels?: Cluster['labels']): Promise<Cluster> {
    const existing = await this.get(name);
    if (existing) return existing;
    const cluster = { ...blankCluster(name), labels };
    return (await this.table.put(keyOf(name), cluster, ABSENT)) ? cluster : this.getOrCreate(name, labels);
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
