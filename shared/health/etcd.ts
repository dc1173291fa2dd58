import { counted } from '../contract/counted.ts';
import { peerUrl } from '../host/components/etcd.ts';
import { type Facts, hasLostEtcdData } from '../model/observation.ts';
import type { NodeSpec, Spec } from '../spec/schema.ts';
import { about, type Finding, type Judgement } from './finding.ts';
import { ailmentOf, factsIn, reconcileRemedy, type Sighting, unseen } from './hosts.ts';

type Ailment = Pick<Finding, 'cause' | 'remedy'>;

const ETCDCTL =
  '/opt/keelson/etcd-*/bin/etcdctl --cacert /etc/keelson/etcd/ca.crt --cert /etc/keelson/etcd/etcd.crt --key /etc/keelson/etcd/etcd.key';

function restoreRemedy({ cluster_name }: Spec): string {
  return `Run 'keelson snapshot restore ${cluster_name} --snapshot latest'.`;
}

function memberAilment(spec: Spec, facts: Facts, hasQuorum: boolean): Ailment | undefined {
  const remedy = hasQuorum ? "Run 'keelson up', which offers to replace the member." : restoreRemedy(spec);
  if (facts.has.includes('etcdDamaged'))
    return { cause: 'etcd cannot use its data, which is damaged or disowned.', remedy };
  if (!facts.has.includes('etcdData')) return { cause: 'Its etcd data is gone from /var/lib/etcd.', remedy };
  return ailmentOf(spec, facts, 'etcd');
}

function alarmFinding(spec: Spec, alarm: string): Finding {
  return alarm === 'NOSPACE'
    ? {
        trouble: 'Down',
        cause: 'etcd has raised its NOSPACE alarm, and refuses every write.',
        remedy: reconcileRemedy(spec),
      }
    : { trouble: 'Down', cause: `etcd has raised its ${alarm} alarm.`, remedy: restoreRemedy(spec) };
}

/** One that never answers counts towards the quorum all the same. */
function strangers(members: NodeSpec[], listed: NonNullable<Facts['etcd']>['members']): Finding[] {
  return listed
    .filter((member) => !members.map(peerUrl).includes(member.peerUrl))
    .map((member) => ({
      trouble: 'Degraded',
      cause: `etcd lists a member at ${member.peerUrl}, which is not in the spec.`,
      remedy: `On an etcd host, run '${ETCDCTL} member remove ${member.id}'.`,
      isOwners: true,
    }));
}

export function judgeEtcd(spec: Spec, sightings: Sighting[]): Judgement {
  const members = sightings.filter(({ node }) => node.role.includes('etcd'));
  const seen = members.flatMap((member) => factsIn(member) ?? []);
  const serving = seen.filter((facts) => !memberAilment(spec, facts, true));
  // A member serves only with a quorum behind it. Those that could not be seen may be one.
  const isDown = serving.length === 0 && seen.length > (members.length - 1) / 2;
  const mayHaveQuorum =
    serving.length > 0 || members.length - seen.filter(hasLostEtcdData).length > members.length / 2;
  const findings = members.flatMap(({ node, observation }): Finding[] => {
    if ('faults' in observation) return unseen(node, observation.faults);
    const ailment = memberAilment(spec, observation.facts, mayHaveQuorum);
    return ailment ? [{ ...about(node), trouble: isDown ? 'Down' : 'Degraded', ...ailment }] : [];
  });
  const alarms = new Set(seen.flatMap(({ etcd }) => etcd?.alarms ?? []));
  const nodes = members.map(({ node }) => node);
  return {
    type: 'Etcd',
    summary: `${serving.length} of ${counted(members.length, 'member serves', 'members serve')}, with no alarm`,
    findings: [
      ...[...alarms].map((alarm) => alarmFinding(spec, alarm)),
      ...findings,
      ...strangers(nodes, serving[0]?.etcd?.members ?? []),
    ],
  };
}
