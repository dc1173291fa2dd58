// What differs from one installation of the agent to the next: its credential, and where it reports to.
import { randomBytes } from 'node:crypto';
import type { KubeObject } from '../../base/kube-object.ts';
import { owned } from '../../kube/owned.ts';
import type { AgentAddress } from './gateway.ts';

export const AGENT_NAMESPACE = 'keelson-system';
export const AGENT_NAME = 'keelson-agent';
export const CREDENTIAL_SECRET = `${AGENT_NAME}-credential`;
export const ENVIRONMENT_SECRET = `${AGENT_NAME}-env`;
export const PULL_SECRET = `${AGENT_NAME}-registry`;

/** A label with the cluster's id, on each object that links it. */
export const RUNTIME_ID = 'keelson.dev/runtime-id';
export const INSTALLATION = 'keelson.dev/installation';

export interface Installation {
  cluster: { name: string; id: string };
  id: string;
  address: AgentAddress;
  token: string;
}

/** Random enough that a plain digest of it gives nothing away. */
export function newToken(): string {
  return `keelson_${randomBytes(32).toString('base64url')}`;
}

export function secretOf(name: string, values: Record<string, string>): KubeObject {
  const data = Object.entries(values).map(([key, value]) => [key, Buffer.from(value).toString('base64')]);
  return {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name, namespace: AGENT_NAMESPACE },
    ...(data.length > 0 && { data: Object.fromEntries(data) }),
  };
}

function credential({ cluster, address, token }: Installation): KubeObject {
  const url = `${address.url}/v1/clusters/${cluster.name}/heartbeat`;
  const secret = secretOf(CREDENTIAL_SECRET, {
    url,
    token,
    ...(address.apiKey && { 'api-key': address.apiKey }),
    ...(address.certificate && { 'ca.crt': address.certificate }),
  });
  return { ...secret, metadata: { ...secret.metadata, labels: { [RUNTIME_ID]: cluster.id } } };
}

/** The Deployment stays last, so that its pod finds all that it mounts. */
export function installedObjects(objects: KubeObject[], installation: Installation): KubeObject[] {
  return objects
    .flatMap((object) => {
      if (object.kind !== 'Deployment') return [object];
      const deployment = structuredClone(object) as KubeObject & { spec: { template: { metadata: object } } };
      Object.assign(deployment.spec.template.metadata, { annotations: { [INSTALLATION]: installation.id } });
      return [credential(installation), deployment];
    })
    .map(owned);
}
