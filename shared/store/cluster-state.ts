import pMap from 'p-map';
import { z } from 'zod';
import type { SealContext } from '../base/cipher.ts';
import { type StoredForm, storedForm } from '../format/forms.ts';
import type { Cluster } from '../model/cluster.ts';
import { GENERATION, type Generation } from '../model/generation.ts';
import { type NodeRecord, nodeRecordSchema } from '../model/node.ts';
import { type ClusterKeys, clusterKeysSchema } from '../pki/cluster-keys.ts';
import { type NodeCertificates, nodeCertificatesSchema } from '../pki/node-certificates.ts';
import { supersededError } from './clusters.ts';
import { ABSENT, type Condition, type Key, type Table } from './table.ts';
import { SEALED_ITEM, sealedSchema, type Vault } from './vault.ts';

const anyItemSchema = z.object({ pk: z.string(), sk: z.string(), sealed: sealedSchema.optional() });

const ANY_ITEM = storedForm('anyItem', anyItemSchema);
const NODE = storedForm('node', nodeRecordSchema);
const KEYS = storedForm('keys', clusterKeysSchema);
const CERTIFICATES = storedForm('nodeCertificates', nodeCertificatesSchema);
const SECRET = storedForm('secret', z.string());

/** What is stored under a cluster's id. Every write is refused once a newer epoch has written that item. */
export class ClusterState {
  private readonly generations = new Map<number, Promise<Generation | undefined>>();
  private readonly partition: string;
  /** Apart from the rest, so that IAM can keep a role away from it. */
  private readonly keyPartition: string;

  constructor(
    private readonly table: Table,
    private readonly vault: Vault,
    private readonly cluster: Cluster,
  ) {
    this.partition = `CLUSTER#${cluster.id}`;
    this.keyPartition = `KEYS#${cluster.id}`;
  }

  async generation(number: number = this.cluster.generation): Promise<Generation | undefined> {
    if (number === 0) return undefined;
    const read = this.generations.get(number) ?? this.read(this.generationKey(number), 'spec', GENERATION);
    this.generations.set(number, read);
    return read;
  }

  putGeneration(number: number, generation: Generation): Promise<void> {
    return this.write(this.generationKey(number), 'spec', generation);
  }

  keys(): Promise<ClusterKeys | undefined> {
    return this.read({ pk: this.keyPartition, sk: 'CLUSTER' }, 'keys', KEYS);
  }

  /** Never replaces keys: of two attempts, both go on with the first one's. */
  async createKeys(keys: ClusterKeys): Promise<ClusterKeys> {
    const sealed = await this.vault.seal(keys, this.context('keys'));
    const key = { pk: this.keyPartition, sk: 'CLUSTER' };
    await this.table.put(key, { sealed, epoch: this.cluster.epoch }, ABSENT);
    return clusterKeysSchema.parse(await this.keys());
  }

  putKeys(keys: ClusterKeys): Promise<void> {
    return this.write({ pk: this.keyPartition, sk: 'CLUSTER' }, 'keys', keys);
  }

  async certificates(node: string): Promise<NodeCertificates> {
    return (await this.read(this.certificatesKey(node), 'keys', CERTIFICATES)) ?? {};
  }

  putCertificates(node: string, certificates: NodeCertificates): Promise<void> {
    return this.write(this.certificatesKey(node), 'keys', certificates);
  }

  /** A key that a part has made for itself, such as a deploy key. It moves with the cluster to another home. */
  secret(name: string): Promise<string | undefined> {
    return this.read(this.secretKey(name), 'keys', SECRET);
  }

  putSecret(name: string, value: string): Promise<void> {
    return this.write(this.secretKey(name), 'keys', value);
  }

  deleteSecret(name: string): Promise<void> {
    return this.delete(this.secretKey(name));
  }

  async secrets(): Promise<Record<string, string>> {
    const items = await this.table.all({ pk: this.keyPartition, prefix: 'SECRET#' }, SEALED_ITEM);
    const entries = items.map(async ({ sk, sealed }) => [
      sk.slice('SECRET#'.length),
      await this.vault.open(sealed, this.context('keys'), SECRET),
    ]);
    return Object.fromEntries(await Promise.all(entries));
  }

  /** What was last observed of a part. It is not sealed, so that any reader may see it, and holds no secret. */
  report<Report>(name: string, form: StoredForm<Report>): Promise<Report | undefined> {
    return this.table.get(this.reportKey(name), form);
  }

  reports<Report>(prefix: string, form: StoredForm<Report>): Promise<Report[]> {
    return this.table.all({ pk: this.partition, prefix: `REPORT#${prefix}` }, form);
  }

  putReport(name: string, report: object): Promise<void> {
    return this.put(this.reportKey(name), report);
  }

  deleteReport(name: string): Promise<void> {
    return this.delete(this.reportKey(name));
  }

  nodes(): Promise<NodeRecord[]> {
    return this.table.all({ pk: this.partition, prefix: 'NODE#' }, NODE);
  }

  node(name: string): Promise<NodeRecord | undefined> {
    return this.table.get(this.nodeKey(name), NODE);
  }

  putNode(node: NodeRecord): Promise<void> {
    return this.put(this.nodeKey(node.name), node);
  }

  async updateNode(name: string, changes: Partial<NodeRecord>): Promise<void> {
    const condition = { expression: '#epoch <= :epoch', values: { ':epoch': this.cluster.epoch } };
    const updated = await this.table.update(
      this.nodeKey(name),
      { ...changes, epoch: this.cluster.epoch },
      condition,
    );
    if (!updated) throw supersededError();
  }

  async deleteNode(name: string): Promise<void> {
    await this.delete(this.certificatesKey(name));
    await this.delete(this.nodeKey(name));
  }

  async deleteAll(): Promise<void> {
    for (const pk of [this.keyPartition, this.partition]) {
      const items = await this.table.all({ pk }, ANY_ITEM);
      const deleteItem = async ({ sealed, ...key }: z.infer<typeof anyItemSchema>): Promise<void> => {
        await this.delete(key);
        await this.vault.discard(sealed);
      };
      await pMap(items, deleteItem, { concurrency: 16 });
    }
  }

  private generationKey(number: number): Key {
    return { pk: this.partition, sk: `GENERATION#${String(number).padStart(8, '0')}` };
  }

  private nodeKey(name: string): Key {
    return { pk: this.partition, sk: `NODE#${name}` };
  }

  private secretKey(name: string): Key {
    return { pk: this.keyPartition, sk: `SECRET#${name}` };
  }

  private reportKey(name: string): Key {
    return { pk: this.partition, sk: `REPORT#${name}` };
  }

  private certificatesKey(name: string): Key {
    return { pk: this.keyPartition, sk: `NODE#${name}` };
  }

  private context(purpose: SealContext['purpose']): SealContext {
    return { cluster: this.cluster.id, purpose };
  }

  private fence(): Condition {
    return {
      expression: 'attribute_not_exists(#epoch) OR #epoch <= :epoch',
      values: { ':epoch': this.cluster.epoch },
    };
  }

  private async read<Value>(
    key: Key,
    purpose: SealContext['purpose'],
    form: StoredForm<Value>,
  ): Promise<Value | undefined> {
    const item = await this.table.get(key, SEALED_ITEM);
    return item && this.vault.open(item.sealed, this.context(purpose), form);
  }

  private async write(key: Key, purpose: SealContext['purpose'], value: unknown): Promise<void> {
    await this.put(key, { sealed: await this.vault.seal(value, this.context(purpose)) });
  }

  private async put(key: Key, item: object): Promise<void> {
    if (!(await this.table.put(key, { ...item, epoch: this.cluster.epoch }, this.fence())))
      throw supersededError();
  }

  private async delete(key: Key): Promise<void> {
    if (!(await this.table.delete(key, this.fence()))) throw supersededError();
  }
}
