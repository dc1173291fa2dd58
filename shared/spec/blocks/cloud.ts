// The names are RKE's, which are also those of each provider's own configuration file.
import { z } from 'zod';
import { keyedBy, secret, sparse, sparseMap, zeroIsUnset } from '../marks.ts';
import * as value from '../values.ts';

const text = value.line;
const flag = value.boolean;
const count = zeroIsUnset(value.integer(1, 1_000_000));
const password = secret(value.password);
const sectionName = text.min(1, 'Each entry needs its name.');

function sections<Shape extends z.ZodRawShape>(nameField: string, shape: Shape) {
  return keyedBy(nameField, sparseMap(sectionName, z.strictObject(shape).partial()));
}

const aws = sparse({
  global: sparse({
    zone: text,
    vpc: text,
    'subnet-id': text,
    'routetable-id': text,
    'role-arn': text,
    'kubernetes-cluster-tag': text,
    'kubernetes-cluster-id': text,
    'elb-security-group': text,
    'disable-security-group-ingress': flag,
    'disable-strict-zone-check': flag,
  }),
  service_override: sections('service', {
    service: text,
    region: text,
    url: text,
    'signing-region': text,
    'signing-method': text,
    'signing-name': text,
  }),
});

const azure = sparse({
  cloud: text,
  tenantId: text,
  subscriptionId: text,
  resourceGroup: text,
  location: text,
  vnetName: text,
  vnetResourceGroup: text,
  subnetName: text,
  securityGroupName: text,
  securityGroupResourceGroup: text,
  routeTableName: text,
  primaryAvailabilitySetName: text,
  primaryScaleSetName: text,
  vmType: text,
  loadBalancerSku: text,
  tags: text,
  userAssignedIdentityID: text,
  aadClientId: text,
  aadClientCertPath: text,
  aadClientSecret: password,
  aadClientCertPassword: password,
  useInstanceMetadata: flag,
  useManagedIdentityExtension: flag,
  excludeMasterFromStandardLB: flag,
  cloudProviderBackoff: flag,
  cloudProviderRateLimit: flag,
  cloudProviderBackoffRetries: count,
  cloudProviderBackoffExponent: count,
  cloudProviderBackoffDuration: count,
  cloudProviderBackoffJitter: count,
  cloudProviderRateLimitQPS: count,
  cloudProviderRateLimitBucket: count,
  maximumLoadBalancerRuleCount: count,
});

const openstack = sparse({
  global: sparse({
    'auth-url': text,
    username: text,
    'user-id': text,
    'tenant-id': text,
    'tenant-name': text,
    'trust-id': text,
    'domain-id': text,
    'domain-name': text,
    region: text,
    'ca-file': text,
    password,
  }),
  load_balancer: sparse({
    'lb-version': text,
    'lb-method': text,
    'lb-provider': text,
    'subnet-id': text,
    'floating-network-id': text,
    'monitor-delay': text,
    'monitor-timeout': text,
    'monitor-max-retries': count,
    'use-octavia': flag,
    'create-monitor': flag,
    'manage-security-groups': flag,
  }),
  block_storage: sparse({ 'bs-version': text, 'trust-device-path': flag, 'ignore-volume-az': flag }),
  route: sparse({ 'router-id': text }),
  metadata: sparse({ 'search-order': text, 'request-timeout': count }),
});

const vcenter = { user: text, password, port: text, datacenters: text, 'soap-roundtrip-count': count };

const vsphere = sparse({
  global: sparse({
    ...vcenter,
    server: text,
    datacenter: text,
    datastore: text,
    'working-dir': text,
    'vm-uuid': text,
    'vm-name': text,
    'insecure-flag': flag,
  }),
  virtual_center: sections('name', { name: text, ...vcenter }),
  network: sparse({ 'public-network': text }),
  disk: sparse({ scsicontrollertype: text }),
  workspace: sparse({
    server: text,
    datacenter: text,
    folder: text,
    'default-datastore': text,
    'resourcepool-path': text,
  }),
});

export const cloudProviderSchema = sparse({
  name: value.line.toLowerCase().regex(/^[a-z][a-z0-9-]*$/, 'Must be a name, such as aws or external.'),
  awsCloudProvider: aws,
  azureCloudProvider: azure,
  openstackCloudProvider: openstack,
  vsphereCloudProvider: vsphere,
  harvesterCloudProvider: sparse({ cloud_config: secret(z.string()) }),
  customCloudProvider: secret(z.string()),
});
export type CloudProvider = NonNullable<z.output<typeof cloudProviderSchema>>;

const BLOCKS = ['aws', 'azure', 'openstack', 'vsphere', 'harvester', 'custom'] as const;

/** The providers that have a block. */
export function configuredClouds(cloud: CloudProvider = {}): (typeof BLOCKS)[number][] {
  return BLOCKS.filter((name) => cloud[`${name}CloudProvider`] !== undefined);
}
