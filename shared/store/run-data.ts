import pMap from 'p-map';
import { z } from 'zod';
import type { SealContext } from '../base/cipher.ts';
import { type Finding, findingSchema, type HostDiagnosis, hostDiagnosisSchema } from '../contract/history.ts';
import { type Plan, planSchema } from '../contract/plan.ts';
import { type Recovery, recoverySchema } from '../contract/recovery.ts';
import type { Page } from '../contract/requests.ts';
import { type Snapshot, snapshotSchema } from '../contract/snapshots.ts';
import { type StoredForm, storedForm } from '../format/forms.ts';
import { type Basis, basisSchema } from '../model/basis.ts';
import { type ChosenBackup, chosenBackupSchema } from '../model/chosen-backup.ts';
import { GENERATION, type Generation } from '../model/generation.ts';
import { type HeldHost, heldHostSchema } from '../model/held-host.ts';
import { type Observation, observationSchema } from '../model/observation.ts';
import type { Run } from '../model/run.ts';
import { type Takeover, takeoverSchema } from '../model/takeover.ts';
import type { Spec } from '../spec/schema.ts';
import { storedSpecSchema } from '../spec/stored.ts';
import { expiryAfter } from './runs.ts';
import type { Table } from './table.ts';
import { SEALED_ITEM, type SealedItem, type Vault } from './vault.ts';

const DRAFT = storedForm('draft', storedSpecSchema);
const OBSERVATION = storedForm('observation', observationSchema);
const RECOVERY_KEY = storedForm('recoveryKey', z.string());
const TAKEOVER = storedForm('takeover', takeoverSchema);
const BACKUP = storedForm('chosenBackup', chosenBackupSchema);
const SNAPSHOTS = storedForm('snapshots', z.array(snapshotSchema));
const DIAGNOSIS = storedForm('diagnosis', hostDiagnosisSchema);
const FINDINGS = storedForm('findings', z.array(findingSchema));
const HELD_HOST = storedForm('held-host', heldHostSchema);
const RECOVERY = storedForm('recovery', recoverySchema);
const PLAN = storedForm('plan', planSchema);
const BASIS = storedForm('basis', basisSchema);

/** One may have a megabyte, and an answer six. */
const DIAGNOSES_A_PAGE = 5;

/** What the steps of one run hand to each other, since payloads hold identifiers only. */
export class RunData {
  private readonly pk: string;

  constructor(
    private readonly table: Table,
    private readonly vault: Vault,
    private readonly run: Pick<Run, 'id' | 'clusterId'>,
  ) {
    this.pk = `RUN#${run.id}`;
  }

  draft(): Promise<Spec | undefined> {
    return this.read('SCRATCH#DRAFT', 'spec', DRAFT);
  }

  putDraft(spec: Spec): Promise<void> {
    return this.write('SCRATCH#DRAFT', 'spec', spec);
  }

  /** The draft with its addresses, versions and digests resolved. It is stored for good once preflight passes. */
  candidate(): Promise<Generation | undefined> {
    return this.read('SCRATCH#CANDIDATE', 'spec', GENERATION);
  }

  putCandidate(generation: Generation): Promise<void> {
    return this.write('SCRATCH#CANDIDATE', 'spec', generation);
  }

  observation(node: string): Promise<Observation | undefined> {
    return this.read(`SCRATCH#HOST#${node}`, 'facts', OBSERVATION);
  }

  /** Sealed, because the digest of a file that holds a weak password gives the password away. */
  putObservation(node: string, observation: Observation): Promise<void> {
    return this.write(`SCRATCH#HOST#${node}`, 'facts', observation);
  }

  recoveryKey(): Promise<string | undefined> {
    return this.read('SCRATCH#RECOVERY-KEY', 'spec', RECOVERY_KEY);
  }

  putRecoveryKey(key: string): Promise<void> {
    return this.write('SCRATCH#RECOVERY-KEY', 'spec', key);
  }

  takeover(): Promise<Takeover | undefined> {
    return this.read('SCRATCH#TAKEOVER', 'spec', TAKEOVER);
  }

  putTakeover(takeover: Takeover): Promise<void> {
    return this.write('SCRATCH#TAKEOVER', 'spec', takeover);
  }

  backup(): Promise<ChosenBackup | undefined> {
    return this.read('SCRATCH#BACKUP', 'spec', BACKUP);
  }

  putBackup(backup: ChosenBackup): Promise<void> {
    return this.write('SCRATCH#BACKUP', 'spec', backup);
  }

  snapshots(): Promise<Snapshot[] | undefined> {
    return this.read('SNAPSHOTS', 'plan', SNAPSHOTS);
  }

  putSnapshots(snapshots: Snapshot[]): Promise<void> {
    return this.write('SNAPSHOTS', 'plan', snapshots);
  }

  async diagnoses(after?: string): Promise<Page<HostDiagnosis>> {
    const { items, next } = await this.table.page(
      { pk: this.pk, prefix: 'DIAGNOSIS#', after, limit: DIAGNOSES_A_PAGE },
      SEALED_ITEM,
    );
    const context = { cluster: this.run.clusterId, purpose: 'plan' } as const;
    return {
      items: await pMap(items, ({ sealed }) => this.vault.open(sealed, context, DIAGNOSIS)),
      next,
    };
  }

  putDiagnosis(diagnosis: HostDiagnosis): Promise<void> {
    return this.write(`DIAGNOSIS#${diagnosis.host}`, 'plan', diagnosis);
  }

  findings(): Promise<Finding[] | undefined> {
    return this.read('FINDINGS', 'plan', FINDINGS);
  }

  putFindings(findings: Finding[]): Promise<void> {
    return this.write('FINDINGS', 'plan', findings);
  }

  heldHost(): Promise<HeldHost | undefined> {
    return this.read('HELD-HOST', 'plan', HELD_HOST);
  }

  putHeldHost(held: HeldHost): Promise<void> {
    return this.write('HELD-HOST', 'plan', held);
  }

  plan(): Promise<Plan | undefined> {
    return this.read('PLAN', 'plan', PLAN);
  }

  putPlan(plan: Plan): Promise<void> {
    return this.write('PLAN', 'plan', plan);
  }

  recovery(): Promise<Recovery | undefined> {
    return this.read('RECOVERY', 'plan', RECOVERY);
  }

  putRecovery(recovery: Recovery): Promise<void> {
    return this.write('RECOVERY', 'plan', recovery);
  }

  basis(): Promise<Basis | undefined> {
    return this.read('BASIS', 'plan', BASIS);
  }

  /** Apart from the plan, and in no answer: the digest of a weak password gives the password away. */
  putBasis(basis: Basis): Promise<void> {
    return this.write('BASIS', 'plan', basis);
  }

  /** Deletes all but the results: the plan with its basis, the list of snapshots and the diagnoses. */
  async discardScratch(): Promise<void> {
    const items = await this.table.all({ pk: this.pk, prefix: 'SCRATCH#' }, SEALED_ITEM);
    const discard = async ({ sealed, ...key }: SealedItem): Promise<void> => {
      await this.table.delete(key);
      await this.vault.discard(sealed);
    };
    await pMap(items, discard, { concurrency: 16 });
  }

  private async read<Value>(
    sk: string,
    purpose: SealContext['purpose'],
    form: StoredForm<Value>,
  ): Promise<Value | undefined> {
    const item = await this.table.get({ pk: this.pk, sk }, SEALED_ITEM);
    return item && this.vault.open(item.sealed, { cluster: this.run.clusterId, purpose }, form);
  }

  private async write(sk: string, purpose: SealContext['purpose'], value: unknown): Promise<void> {
    const sealed = await this.vault.seal(value, { cluster: this.run.clusterId, purpose });
    await this.table.put({ pk: this.pk, sk }, { sealed, expires: expiryAfter(90) });
  }
}
