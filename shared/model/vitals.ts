// The facts that health.sh and probe-network.sh print.
import { z } from 'zod';

const strings = z.array(z.string());

export const vitalsShape = {
  /** By component, for those that run and fail their own health check. */
  ailments: z.record(z.string(), z.object({ isHung: z.boolean(), said: z.string() })).optional(),
  /** The folders under /opt/keelson that its units use. */
  programFolders: strings.optional(),
  etcd: z
    .object({ members: z.array(z.object({ id: z.string(), peerUrl: z.string() })), alarms: strings })
    .optional(),
  /** Absent where the probe pod does not run, or was not asked. Each answer is a DNS message in base64, by resolver. */
  podNetwork: z
    .object({ unreachable: strings, tooNarrow: strings, answers: z.record(z.string(), z.string()) })
    .optional(),
};

type Vitals = z.infer<z.ZodObject<typeof vitalsShape>>;

/** `all` gives the values of the facts of one name. */
export function readVitals(all: (name: string) => string[]): Vitals {
  const words = (name: string): string[][] => all(name).map((value) => value.split(' '));
  const members = all('etcdMember').map((line) => {
    const [id = '', , , peerUrl = ''] = line.split(',');
    return { id, peerUrl };
  });
  const podNetwork = {
    unreachable: all('podUnreachable'),
    tooNarrow: all('podTooNarrow'),
    answers: Object.fromEntries(words('podAnswer').map(([resolver, answer = '']) => [resolver, answer])),
  };
  return {
    ailments: Object.fromEntries(
      words('ailment').map(([name, kind, ...said]) => [
        name,
        { isHung: kind === 'hung', said: said.join(' ').trim() },
      ]),
    ),
    programFolders: all('programFolder'),
    etcd: { members, alarms: all('etcdAlarm') },
    podNetwork: all('has').includes('probePod') ? podNetwork : undefined,
  };
}
