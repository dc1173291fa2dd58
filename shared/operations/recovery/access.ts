// The way into the hosts never lies on one of them. A recovery takes it from the spec that it is given.

import type { NodeSpec, Spec } from '../../spec/schema.ts';
import type { KeyHolder } from '../../spec/ssh-hosts.ts';

const KEY_FIELDS: Record<keyof KeyHolder, true> = {
  ssh_key: true,
  ssh_key_path: true,
  ssh_key_passphrase: true,
  ssh_cert: true,
  ssh_cert_path: true,
  ssh_agent_auth: true,
  ssh_agent_key: true,
};

function fieldsOf<Holder extends object>(holder: Holder, areKeys: boolean): Holder {
  return Object.fromEntries(
    Object.entries(holder).filter(([name]) => name in KEY_FIELDS === areKeys),
  ) as Holder;
}

/** A company's CA and signing key go too, since they may serve more than this cluster after it has rotated them away. */
export function withoutAccess({ bastion_host, site, ssh_client, ...spec }: Spec): Spec {
  const { ca_key, service_account_key, ...certificates } = spec.certificates;
  return { ...fieldsOf(spec, false), certificates, nodes: spec.nodes.map((node) => fieldsOf(node, false)) };
}

/** A node that `given` lacks is reached with the keys of its first. */
export function withAccessOf(given: Spec, stored: Spec): Spec {
  const nodes = stored.nodes.map((node): NodeSpec => {
    const twin = given.nodes.find(({ hostname_override }) => hostname_override === node.hostname_override);
    if (!twin) return { ...node, ...fieldsOf(given.nodes[0] ?? {}, true) };
    const { host_key: _, ...settings } = node;
    const { address, port, user, host_key } = twin;
    return {
      ...settings,
      ...fieldsOf<KeyHolder>(twin, true),
      address,
      port,
      user,
      ...(host_key && { host_key }),
    };
  });
  const {
    bastion_host,
    site,
    certificates: { ca_key, service_account_key },
  } = given;
  return {
    ...stored,
    ...fieldsOf<KeyHolder>(given, true),
    ...(bastion_host && { bastion_host }),
    ...(site && { site }),
    certificates: {
      ...stored.certificates,
      ...(ca_key && stored.certificates.ca_certificate && { ca_key }),
      ...(service_account_key && { service_account_key }),
    },
    nodes,
  };
}
