import type { Operation } from '../../shared/contract/execution.ts';
import type { Run } from '../../shared/model/run.ts';
import type { Takeover } from '../../shared/model/takeover.ts';
import type { Spec } from '../../shared/spec/schema.ts';

export interface RunRequest
  extends Pick<
    Run,
    | 'cluster'
    | 'requestedBy'
    | 'expectedGeneration'
    | 'confirm'
    | 'shownPlan'
    | 'skipNodes'
    | 'bundle'
    | 'force'
    | 'repair'
    | 'scheduled'
    | 'checksFirst'
    | 'isImport'
    | 'unlink'
    | 'assignment'
    | 'upgrade'
    | 'maintenance'
    | 'rotation'
    | 'snapshot'
    | 'nodes'
    | 'mark'
    | 'full'
    | 'claim'
    | 'expectsKeys'
    | 'bindings'
    | 'labels'
    | 'selectors'
    | 'isHeldToLabels'
  > {
  operation: Operation;
  /** For a caller that has noted the run before it starts it, and may have to start it again. */
  id?: string;
  draft?: Spec;
  recoveryKey?: string;
  takeover?: Takeover;
  idempotencyKey?: string;
  /** Finds the cluster's id, or refuses. A repeated request does not get this far. */
  resolveClusterId(runId: string): Promise<string>;
}
