import { posix } from 'node:path';
import { z } from 'zod';
import { secondsOf } from '../../base/duration.ts';
import { isIpv4 } from '../cidr.ts';
import { INTERFACE_NAME, MAX_AS, MAX_PASSWORD_BYTES, peersComplaint } from '../kube-vip/peers.ts';
import { secret } from '../marks.ts';
import * as value from '../values.ts';

const flag = value.boolean.optional();
const seconds = value.integer(1, 3600).optional();
const autonomousSystem = value.integer(1, MAX_AS).optional();

const namespace = value.line.regex(
  /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/,
  'Must be the name of a namespace: at most 63 of a-z, 0-9 and "-", with a letter or digit at each end.',
);

const hostPath = value.line.refine(
  (path) => /^\/.*[^/]$/.test(path) && path.length <= 1024 && posix.normalize(path) === path,
  'Must be the absolute path of a file, without "." or "..", such as /etc/kubernetes/kube-vip.conf.',
);

const listener = value.line.refine((text) => {
  const [, address, port] = /^([\d.]*):([1-9]\d*)$/.exec(text) ?? [];
  return (address === '' || isIpv4(address ?? '')) && Number(port) <= 65535;
}, 'Must be an address and port, such as 127.0.0.1:2112, or :2112 for every address.');

const password = value.password.refine(
  (text) => Buffer.byteLength(text) <= MAX_PASSWORD_BYTES,
  `Must be at most ${MAX_PASSWORD_BYTES} bytes long.`,
);

const timeout = value.line.refine(
  (text) => secondsOf(text) >= 5 && secondsOf(text) <= 1800,
  'Must be a duration from 5s to 30m.',
);

/** What differs from node to node. */
export const nodeKubeVipSchema = z.strictObject({
  vip_interface: value.line
    .regex(INTERFACE_NAME, 'Must be the name of an interface, such as eth0.')
    .optional(),
  bgp_router_id: value.line.refine(isIpv4, 'Must have the form of an IPv4 address.').optional(),
});

/** No field has a default here: a variable that is not written is left to the chosen kube-vip. */
export const kubeVipSchema = z.strictObject({
  address: value.host.optional(),
  vip_cidr: value.integer(1, 128).optional(),
  port: value.port.optional(),
  ...nodeKubeVipSchema.shape,
  vip_arp: flag,
  bgp_enable: flag,
  cp_enable: flag,
  cp_namespace: namespace.optional(),
  svc_enable: flag,
  svc_election: flag,
  vip_ddns: flag,
  vip_leader_election: flag,
  vip_lease_duration: seconds,
  vip_renew_deadline: seconds,
  vip_retry_period: seconds,
  bgp_as: autonomousSystem,
  bgp_peer_address: value.host.optional(),
  bgp_peer_as: autonomousSystem,
  bgp_peer_pass: secret(password).optional(),
  bgp_peers: z.array(secret(value.checked(value.line, peersComplaint))).optional(),
  bgp_hold_time: value.integer(3, 65535).optional(),
  prometheus_server: listener.optional(),
  kubeconfig_path: hostPath.optional(),
  version: value.componentVersion.optional(),
  image: value.image.optional(),
  name: value.nodeName.optional(),
  namespace: namespace.optional(),
  timeout: timeout.optional(),
});
export type KubeVipSpec = z.output<typeof kubeVipSchema>;
