import pMap from 'p-map';
import { blankCluster, type Cluster } from '../../shared/model/cluster.ts';
import { healthOf } from '../support/fixtures.ts';
import type { TestHome } from '../support/home.ts';

const DAY_MS = 86_400_000;
const REGIONS = ['eu-west', 'us-east', 'ap-south', 'eu-north'];
const KINDS = ['store', 'factory', 'edge', 'depot', 'office'];

/** Not due for a check, so that the engine dials nothing by itself. */
export function resting(): Partial<Cluster> {
  return { nextCheckAt: Date.now() + DAY_MS };
}

function partsOf(number: number): Cluster['parts'] {
  const part = (type: 'Agent' | 'Flux', isWell: boolean, reasons: [string, string]) => ({
    type,
    status: isWell ? ('True' as const) : ('False' as const),
    reason: reasons[isWell ? 0 : 1],
    message: '',
    observedGeneration: 1,
  });
  return [
    ...(number % 6 === 0 ? [] : [part('Agent', number % 43 !== 8, ['Connected', 'Disconnected'])]),
    ...(number % 7 === 0 ? [] : [part('Flux', number % 31 !== 3, ['Compliant', 'NonCompliant'])]),
  ];
}

/** Only what the list reads, with a fault of each kind at its own interval. */
function clusterAt(number: number): Cluster {
  const region = REGIONS[number % 4] ?? '';
  const checkedAt = new Date().toISOString();
  const days = number % 67 === 23 ? 12 : 120 + ((number * 37) % 240);
  return {
    ...blankCluster(`${KINDS[number % 5]}-${String(number).padStart(3, '0')}`),
    ...resting(),
    generation: 1,
    appliedGeneration: 1,
    recoveryKeyReadAt: checkedAt,
    // Far from the version table, whose warnings depend on the date.
    kubernetesVersion: ['v1.98.4', 'v1.99.1', 'v1.99.1'][number % 3],
    nodeCount: 3 + ((number * 7) % 9),
    labels: { env: number % 9 === 0 ? 'staging' : 'prod', region },
    health: healthOf(number % 97 !== 38),
    parts: partsOf(number),
    drift:
      number % 53 === 13 ? { since: checkedAt, count: 2, items: ['n1: kubelet', 'n2: kubelet'] } : undefined,
    warnings: number % 59 === 28 ? [{ kind: 'DiskLow', message: 'n1: /var is 91% full.' }] : [],
    certificatesExpireAt: new Date(Date.now() + days * DAY_MS).toISOString(),
  };
}

export async function seedFleet(home: TestHome, size: number): Promise<void> {
  const clusters = Array.from({ length: size }, (_, number) => clusterAt(number));
  await pMap(clusters, (cluster) => home.store.clusters.replace(undefined, cluster), { concurrency: 16 });
}
