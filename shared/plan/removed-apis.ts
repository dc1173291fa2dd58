// The APIs that clients still ask for, and that the next minor no longer serves.
import { describeFault, faultsOf } from '../base/errors.ts';
import type { Warning } from '../contract/warnings.ts';
import type { KubeClient } from '../kube/client.ts';
import { isOlder, nextMinor } from '../spec/version-table.ts';

export const REMOVED_APIS = 'RemovedApiInUse';

/** From an API server's metrics, which count from its last start. */
export function removedApisIn(metrics: string, minor: string): string[] {
  return [...metrics.matchAll(/^apiserver_requested_deprecated_apis\{(.*)\} 1$/gm)].flatMap(
    ([, text = '']) => {
      const labels = Object.fromEntries(
        [...text.matchAll(/(\w+)="([^"]*)"/g)].map(([, name, value]) => [name, value]),
      );
      const { group, version, resource, removed_release: removal } = labels;
      return removal && !isOlder(minor, removal)
        ? `${resource} in ${group ? `${group}/` : ''}${version}`
        : [];
    },
  );
}

/** Each API server knows only its own callers. One that does not answer has none. */
export async function removedApiWarnings(
  servers: Promise<KubeClient>[],
  running: string,
): Promise<Warning[]> {
  const minor = nextMinor(running);
  const ask = async (server: Promise<KubeClient>): Promise<string[]> => {
    try {
      return removedApisIn((await (await server).text('/metrics')) ?? '', minor);
    } catch (error) {
      faultsOf(error);
      return [];
    }
  };
  const apis = [...new Set((await Promise.all(servers.map(ask))).flat())].sort();
  const message = describeFault({
    cause: `Kubernetes ${minor} removes these APIs, which were asked for since an API server last started: ${apis.join(', ')}.`,
    remedy: 'Move their clients on first. The audit log marks each such request with k8s.io/removed-release.',
  });
  return apis.length > 0 ? [{ kind: REMOVED_APIS, message }] : [];
}
