// Builds upstream's suite, and the programs in its images, from the Go module of the Kubernetes under test.
import { join } from 'node:path';
import { z } from 'zod';
import { CURRENT_KUBERNETES_VERSION as VERSION } from '../../infra/lab/current.ts';
import { buildGoPrograms } from '../../infra/lab/go-build.ts';
import { buildProject, kubernetesModule } from '../../infra/lab/go-programs.ts';
import type { Log } from '../../infra/lab/layer.ts';
import { run } from '../../infra/lab/run.ts';
import { rowOf } from '../../shared/spec/version-table.ts';

export interface Programs {
  /** The folder that holds them. */
  bin: string;
  /** The module's source, in Go's cache. */
  source: string;
  /** For the sample API server to store its objects in. */
  etcd: string;
}

const PROGRAMS = {
  'e2e.test': 'k8s.io/kubernetes/test/e2e',
  ginkgo: 'github.com/onsi/ginkgo/v2/ginkgo',
  agnhost: 'k8s.io/kubernetes/test/images/agnhost',
  nnp: 'k8s.io/kubernetes/test/images/nonewprivs',
  'sample-apiserver': 'k8s.io/sample-apiserver',
};

async function moduleSource(): Promise<string> {
  const args = ['mod', 'download', '-json', `k8s.io/kubernetes@v${VERSION}`];
  const answer = await run("download Kubernetes' source", { file: 'go', args });
  return z.object({ Dir: z.string() }).parse(JSON.parse(answer)).Dir;
}

export async function buildPrograms(log: Log): Promise<Programs> {
  const bin = await buildGoPrograms(
    { label: 'conformance', programs: PROGRAMS, ...kubernetesModule(VERSION) },
    log,
  );
  const etcdVersion = z.string().parse(rowOf(VERSION)?.etcd);
  const etcd = await buildProject('etcd', etcdVersion, log);
  return { bin, source: await moduleSource(), etcd: join(etcd, 'etcd') };
}
