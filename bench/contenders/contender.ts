import type { LabHost } from '../../infra/lab/index.ts';
import type { Stopwatch } from '../stopwatch.ts';

/** One way to a cluster, on one site. Each method starts from hosts that have only sshd, or from what the last left. */
export interface Contender {
  /** Stocks the mirror and the registry, which is not timed. */
  publish?(version: string): Promise<void>;
  /** Leaves the site's kubeconfig. */
  create(version: string, workers: LabHost[], watch: Stopwatch): Promise<void>;
  addWorker?(version: string, worker: LabHost, watch: Stopwatch): Promise<void>;
  upgrade?(version: string, watch: Stopwatch): Promise<void>;
  /** Looks at a cluster that has not drifted. */
  reconcile?(watch: Stopwatch): Promise<void>;
  close?(): Promise<void>;
}
