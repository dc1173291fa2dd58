import type { z } from 'zod';
import type { Fault } from '../base/errors.ts';
import { encryptionShape } from '../spec/blocks/api-server.ts';
import { readStructure } from '../spec/kube-yaml.ts';
import type { Spec } from '../spec/schema.ts';
import { activeFirst, type ClusterKeys } from './cluster-keys.ts';

export type Rule = z.infer<typeof encryptionShape>['resources'][number];

export function customRules({ services }: Spec): Rule[] {
  const text = services['kube-api'].secrets_encryption_config?.custom_config;
  return readStructure(text, encryptionShape)?.resources ?? [];
}

function covers({ resources }: Rule, resource: string): boolean {
  const group = resource.split('.').slice(1).join('.');
  return [resource, `*.${group}`, '*.*'].some((name) => resources.includes(name));
}

/** Whether Secrets are written with a key of the user's, which Keelson cannot rotate. */
export function hasCustomSecretsKey(spec: Spec): boolean {
  return customRules(spec).some((rule) => covers(rule, 'secrets'));
}

/** Keelson's keys come after the user's, so that Secrets from before a custom configuration can still be read. */
export function encryptionConfiguration(spec: Spec, keys: ClusterKeys): object {
  const ours = activeFirst(keys.encryption).map(({ provider, name, secret }) => ({
    [provider]: provider === 'identity' ? {} : { keys: [{ name, secret }] },
  }));
  const rules = customRules(spec);
  const forSecrets = rules.find((rule) => covers(rule, 'secrets'));
  if (forSecrets) forSecrets.providers.push(...ours);
  else rules.push({ resources: ['secrets'], providers: ours });
  return { apiVersion: 'apiserver.config.k8s.io/v1', kind: 'EncryptionConfiguration', resources: rules };
}

interface Key {
  /** Fit to show. */
  name: string;
  id: string;
}

/** In the order in which they are tried. The first one writes. */
function keysOf({ providers }: Rule): Key[] {
  return providers.flatMap((provider) =>
    Object.entries(provider).flatMap(([kind, settings]) =>
      (settings ? (settings.keys ?? [{ name: settings.name ?? kind, secret: '' }]) : []).map(
        ({ name, secret }) => ({
          name,
          id: JSON.stringify([kind, name, secret]),
        }),
      ),
    ),
  );
}

/** Whether the two read and write with the same keys, however each is spelled. */
export function haveSameKeys(...both: [Rule[], Rule[]]): boolean {
  const [one, other] = both.map((rules) =>
    JSON.stringify(rules.map((rule) => [rule.resources, keysOf(rule)])),
  );
  return one === other;
}

interface LostKey {
  name: string;
  resource: string;
  wasWriting: boolean;
}

function lostKeys(previous: Spec, next: Spec): LostKey[] {
  const rules = customRules(next);
  return customRules(previous).flatMap((rule) =>
    rule.resources.flatMap((resource) => {
      const kept = rules.filter((each) => covers(each, resource)).flatMap(keysOf);
      // A resource that no rule covers is read as plain text, unless it is Secrets.
      const isPlain = kept.length === 0 && !covers({ ...rule, resources: [resource] }, 'secrets');
      return keysOf(rule).flatMap(({ name, id }, index) =>
        kept.some((key) => key.id === id) || (isPlain && name === 'identity')
          ? []
          : { name, resource, wasWriting: index === 0 },
      );
    }),
  );
}

export function encryptionFaults(previous: Spec, next: Spec): Fault[] {
  return lostKeys(previous, next)
    .filter(({ wasWriting }) => wasWriting)
    .map(({ name, resource }) => ({
      cause: `This spec drops or changes "${name}" in custom_config, which ${resource} are written with. They could not be read again.`,
      remedy: 'Keep it after the new key, rewrite every object, and remove it in a later change.',
    }));
}

/** An object that nobody rewrote is lost with its key, so dropping one is confirmed by name. */
export function encryptionPrunes(previous: Spec, next: Spec): string[] {
  return [...new Set(lostKeys(previous, next).map(({ name }) => `encryption-key/${name.toLowerCase()}`))];
}
