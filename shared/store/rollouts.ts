import pMap from 'p-map';
import { z } from 'zod';
import type { Page } from '../contract/requests.ts';
import { storedForm } from '../format/forms.ts';
import {
  type Staged,
  type StoredPolicy,
  stagedSchema,
  storedPolicySchema,
  type Wave,
  waveSchema,
} from '../model/rollout.ts';
import { expiryAfter } from './runs.ts';
import { ABSENT, type Condition, type Key, type Table } from './table.ts';

const WAVE = storedForm('wave', waveSchema);
const STAGED = storedForm('stagedRollout', stagedSchema);
const LIVE = storedForm('liveRollout', z.object({ id: z.string() }));
const POLICY = storedForm('patchPolicy', storedPolicySchema);
const CHECKSUM = storedForm('frozenChecksum', z.object({ url: z.string(), digest: z.string() }));

const PARTITION = 'ROLLOUTS';

function keyOf(kind: 'STAGED' | 'LIVE' | 'POLICY', name: string): Key {
  return { pk: PARTITION, sk: `${kind}#${name}` };
}

function waveKey(id: string, { number }: Wave): Key {
  return { pk: `ROLLOUT#${id}`, sk: String(number).padStart(4, '0') };
}

function atVersion(version: number | undefined): Condition {
  return version === undefined
    ? { expression: 'attribute_not_exists(#version)' }
    : { expression: '#version = :version', values: { ':version': version } };
}

/** The waves of every rollout, and the records of the staged ones. A `replace` is undefined if another writer was first. */
export class Rollouts {
  constructor(private readonly table: Table) {}

  waves(id: string): Promise<Wave[]> {
    return this.table.all({ pk: `ROLLOUT#${id}` }, WAVE);
  }

  async putWave(id: string, wave: Wave): Promise<void> {
    await this.table.put(waveKey(id, wave), wave);
  }

  async replaceWave(id: string, wave: Wave): Promise<Wave | undefined> {
    const next = { ...wave, version: (wave.version ?? 0) + 1 };
    return (await this.table.put(waveKey(id, wave), next, atVersion(wave.version))) ? next : undefined;
  }

  get(id: string): Promise<Staged | undefined> {
    return this.table.get(keyOf('STAGED', id), STAGED);
  }

  /** Newest first. */
  list(paging: { after?: string; limit?: number }): Promise<Page<Staged>> {
    return this.table.page({ pk: PARTITION, prefix: 'STAGED#', newestFirst: true, ...paging }, STAGED);
  }

  /** The record comes last, so that the schedule finds every rollout that has one, and with all its waves. */
  async create(rollout: Staged, waves: Wave[]): Promise<void> {
    await pMap(waves, (wave) => this.putWave(rollout.id, wave), { concurrency: 8 });
    await this.table.put(keyOf('LIVE', rollout.id), { id: rollout.id });
    await this.table.put(keyOf('STAGED', rollout.id), rollout);
  }

  async replace(rollout: Staged): Promise<Staged | undefined> {
    const next = { ...rollout, version: rollout.version + 1 };
    return (await this.table.put(keyOf('STAGED', rollout.id), next, atVersion(rollout.version)))
      ? next
      : undefined;
  }

  /** Those that the schedule still has to look at. */
  async live(): Promise<Staged[]> {
    const marks = await this.table.all({ pk: PARTITION, prefix: 'LIVE#' }, LIVE);
    return (await pMap(marks, async ({ id }) => (await this.get(id)) ?? [], { concurrency: 8 })).flat();
  }

  async retire(id: string): Promise<void> {
    await this.table.delete(keyOf('LIVE', id));
  }

  /** SHA-256 by upstream URL, as the rollout's first cluster to need each file found it. */
  async digests(id: string): Promise<Record<string, string>> {
    const items = await this.table.all({ pk: `CHECKSUMS#${id}` }, CHECKSUM);
    return Object.fromEntries(items.map(({ url, digest }) => [url, digest]));
  }

  /** False if the rollout has another digest for this URL. */
  async freeze(id: string, url: string, digest: string): Promise<boolean> {
    const key = { pk: `CHECKSUMS#${id}`, sk: url };
    if (await this.table.put(key, { url, digest, expires: expiryAfter(366) }, ABSENT)) return true;
    return (await this.table.get(key, CHECKSUM))?.digest === digest;
  }

  policy(name: string): Promise<StoredPolicy | undefined> {
    return this.table.get(keyOf('POLICY', name), POLICY);
  }

  policies(): Promise<StoredPolicy[]> {
    return this.table.all({ pk: PARTITION, prefix: 'POLICY#' }, POLICY);
  }

  async putPolicy(policy: StoredPolicy): Promise<void> {
    await this.table.put(keyOf('POLICY', policy.name), policy);
  }

  async deletePolicy(name: string): Promise<void> {
    await this.table.delete(keyOf('POLICY', name));
  }
}
