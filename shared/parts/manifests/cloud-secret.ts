// The configuration of an external cloud controller manager, in a Secret under the name that it usually reads.
import type { KubeObject } from '../../base/kube-object.ts';
import { type CloudProvider, configuredClouds } from '../../spec/blocks/cloud.ts';

type Settings = Record<string, string | number | boolean | undefined>;

/** The quoting of gcfg, which all three providers read their files with. */
function quoted(text: string): string {
  return `"${text.replace(/["\\]/g, '\\$&')}"`;
}

function section(title: string, settings: Settings = {}, name?: string): string {
  const lines = Object.entries(settings)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `${key} = ${typeof value === 'string' ? quoted(value) : value}\n`);
  return lines.length > 0 || name ? `[${title}${name ? ` ${quoted(name)}` : ''}]\n${lines.join('')}` : '';
}

function awsConfig({ global, service_override = {} }: CloudProvider['awsCloudProvider'] = {}): string[] {
  // Its keys are matched without regard to case, and have no dashes.
  const undashed = (settings: Settings = {}): Settings =>
    Object.fromEntries(Object.entries(settings).map(([key, value]) => [key.replaceAll('-', ''), value]));
  return [
    section('Global', undashed(global)),
    ...Object.entries(service_override).map(([name, each]) =>
      section('ServiceOverride', undashed(each), name),
    ),
  ];
}

function openstackConfig(config: CloudProvider['openstackCloudProvider'] = {}): string[] {
  const timeout = config.metadata?.['request-timeout'];
  return [
    section('Global', config.global),
    section('LoadBalancer', config.load_balancer),
    section('BlockStorage', config.block_storage),
    section('Route', config.route),
    section('Metadata', { ...config.metadata, 'request-timeout': timeout && `${timeout}s` }),
  ];
}

function vsphereConfig(config: CloudProvider['vsphereCloudProvider'] = {}): string[] {
  return [
    section('Global', config.global),
    ...Object.entries(config.virtual_center ?? {}).map(([address, { name, ...settings }]) =>
      section('VirtualCenter', settings, address),
    ),
    section('Workspace', config.workspace),
    section('Disk', config.disk),
    section('Network', config.network),
  ];
}

function fileOf(cloud: CloudProvider): [secret: string, key: string, content: string] | undefined {
  const ini = (sections: string[]): string => sections.filter(Boolean).join('\n');
  switch (configuredClouds(cloud)[0]) {
    case 'aws':
      return ['cloud-config', 'cloud.conf', ini(awsConfig(cloud.awsCloudProvider))];
    case 'azure':
      return ['azure-cloud-provider', 'cloud-config', JSON.stringify(cloud.azureCloudProvider, null, 2)];
    case 'openstack':
      return ['cloud-config', 'cloud.conf', ini(openstackConfig(cloud.openstackCloudProvider))];
    case 'vsphere':
      return ['vsphere-cloud-config', 'vsphere.conf', ini(vsphereConfig(cloud.vsphereCloudProvider))];
    case 'harvester':
      return ['cloud-config', 'cloud.conf', cloud.harvesterCloudProvider?.cloud_config ?? ''];
    case 'custom':
      return ['cloud-config', 'cloud.conf', cloud.customCloudProvider ?? ''];
    default:
      return undefined;
  }
}

export function cloudSecret(cloud: CloudProvider = {}): KubeObject | undefined {
  const file = fileOf(cloud);
  if (!file) return undefined;
  const [name, key, content] = file;
  return {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name, namespace: 'kube-system' },
    data: { [key]: Buffer.from(content).toString('base64') },
  };
}
