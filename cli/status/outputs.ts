import type { Outputs } from '../../shared/contract/cluster.ts';
import { connect } from '../connect.ts';
import { print, printJson, table, tell } from '../terminal/output.ts';

export async function outputs(name: string, { json }: { json?: boolean }): Promise<void> {
  const result = await (await connect()).outputs(name);
  if (json) return printJson(result);
  const hosts = (list: Outputs['etcdHosts']): string =>
    list.map((host) => `${host.nodeName} (${host.address})`).join(', ');
  const keys = Object.entries(result.repositoryPublicKeys ?? {});
  const values = {
    id: result.id,
    apiServerUrl: result.apiServerUrl,
    clusterCidr: result.clusterCidr,
    clusterDomain: result.clusterDomain,
    clusterDnsServer: result.clusterDnsServer,
    etcdHosts: hosts(result.etcdHosts),
    controlPlaneHosts: hosts(result.controlPlaneHosts),
    workerHosts: hosts(result.workerHosts),
    inactiveHosts: hosts(result.inactiveHosts ?? []),
    runningSystemImages: [...new Set(Object.values(result.runningSystemImages))].join(', '),
    agentNamespace: result.agentNamespace,
    agentRuntimeId: result.agentRuntimeId,
    agentExternallyManaged: result.agentExternallyManaged?.toString(),
    lastHeartbeat: result.lastHeartbeat,
    ...Object.fromEntries(keys.map(([configuration, key]) => [`repositoryPublicKeys.${configuration}`, key])),
  };
  print(table(Object.entries(values).flatMap(([output, value]) => (value ? [[output, value]] : []))));
  if (result.clientKey)
    tell(
      'Add --json for the certificates and the whole spec, and for a client certificate, key and kubeconfig that last a day.',
    );
}
