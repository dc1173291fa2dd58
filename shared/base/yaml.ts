import { stringify } from 'yaml';

/** Kubernetes reads YAML 1.1, in which `on` and `no` need quotes. */
export function yaml(value: unknown): string {
  return stringify(value, { version: '1.1', aliasDuplicateObjects: false, lineWidth: 0 });
}

export function yamlDocuments(values: unknown[]): string {
  return values.map(yaml).join('---\n');
}
