// The keys of a cluster that has no copy of its state, from the files that its servers run with.

import { isDeepStrictEqual } from 'node:util';
import type { z } from 'zod';
import { attempt } from '../../base/attempt.ts';
import { type Fault, PermanentError, refuse } from '../../base/errors.ts';
import { configPath, unitPath } from '../../host/components/component.ts';
import { flagOf } from '../../host/systemd.ts';
import { type ClusterKeys, clusterKeysSchema, ringOf } from '../../pki/cluster-keys.ts';
import { customRules, encryptionConfiguration, haveSameKeys, type Rule } from '../../pki/encryption.ts';
import { withKeysFrom } from '../../pki/lost-keys.ts';
import { openContents } from '../../pki/recovery-key.ts';
import { encryptionShape } from '../../spec/blocks/api-server.ts';
import { parseKubeYaml } from '../../spec/kube-yaml.ts';
import type { Spec } from '../../spec/schema.ts';
import { labelOf } from '../../ssh/connections.ts';
import { pemBlocks } from './certificates.ts';
import { WRONG_KEY } from './from-copy.ts';
import { controlPlanesAmong, type Member, type Survey } from './survey.ts';

export interface Server extends Member {
  files: Map<string, string>;
}

const BACKUP_SCRIPT = configPath('keelson-backup', 'backup.sh');
const PATHS = {
  authority: configPath('kube-apiserver', 'ca.crt'),
  authorityKey: configPath('kube-controller-manager', 'signer.key'),
  etcd: configPath('kube-apiserver', 'etcd-ca.crt'),
  frontProxy: configPath('kube-apiserver', 'front-proxy-ca.crt'),
  publicKey: configPath('kube-apiserver', 'service-account.pub'),
  privateKey: configPath('kube-apiserver', 'service-account.key'),
  encryption: configPath('kube-apiserver', 'encryption.yaml'),
  unit: unitPath('kube-apiserver'),
};
export const KEY_PATHS = [BACKUP_SCRIPT, ...Object.values(PATHS)];

const IN_ROTATION: Fault = {
  cause: 'A rotation is under way, or the control planes hold different keys.',
  remedy:
    'Give the recovery key. Without it, only a cluster whose control planes agree can be recovered from its files.',
};

/** Undefined for a file that is missing or has been spoilt. */
export function readYaml<Value>(text: string | undefined, shape: z.ZodType<Value>): Value | undefined {
  return attempt(() => shape.parse(parseKubeYaml(text ?? '')[0]?.value));
}

function rulesOn({ files }: Server): Rule[] {
  return readYaml(files.get(PATHS.encryption), encryptionShape)?.resources ?? [];
}

/** Keelson's keys follow the user's, in the rule that covers Secrets. */
function encryptionKeysOn(server: Server, spec: Spec): unknown[] {
  const [rules, custom] = [rulesOn(server), customRules(spec)];
  const added = rules.flatMap(({ providers }, index) =>
    providers.slice(custom[index]?.providers.length ?? 0),
  );
  return added.flatMap((entry) =>
    Object.entries(entry).map(([provider, settings]) => ({
      provider,
      name: provider,
      secret: '',
      ...settings?.keys?.[0],
    })),
  );
}

function keysOn(server: Server, { spec, keysId }: Survey): ClusterKeys | undefined {
  const text = (name: keyof typeof PATHS): string => server.files.get(PATHS[name]) ?? '';
  const trusted = [text('authority'), text('etcd'), text('frontProxy')].map((bundle) =>
    pemBlocks(bundle, 'CERTIFICATE'),
  );
  const counts = [...trusted, pemBlocks(text('publicKey'), 'PUBLIC KEY')].map(({ length }) => length);
  if (counts.some((count) => count > 1)) throw new PermanentError(IN_ROTATION);
  if (counts.includes(0) || !text('authorityKey') || !text('privateKey')) return undefined;
  const frontProxyUser = flagOf(text('unit'), 'requestheader-allowed-names');
  return clusterKeysSchema.safeParse({
    id: keysId,
    authorities: {
      kubernetes: ringOf({ certificate: text('authority'), key: text('authorityKey') }),
      etcd: ringOf({ certificate: text('etcd'), key: '' }),
      frontProxy: ringOf({ certificate: text('frontProxy'), key: '' }),
    },
    serviceAccount: ringOf({ publicKey: text('publicKey'), privateKey: text('privateKey') }),
    issuers: ringOf(flagOf(text('unit'), 'service-account-issuer')),
    encryption: { active: 0, entries: encryptionKeysOn(server, spec) },
    audiences: flagOf(text('unit'), 'api-audiences'),
    frontProxyUser,
  }).data;
}

/** The backups' timer holds them sealed, and has each new key before anything uses it. */
function sealedKeysOf(servers: Server[]): string | undefined {
  return servers
    .toSorted((a, b) => b.facts.epoch - a.facts.epoch)
    .map(({ files }) => /^sealed_keys='([\w+/=]+)'$/m.exec(files.get(BACKUP_SCRIPT) ?? '')?.[1])
    .find((sealed) => sealed !== undefined);
}

function unsealed(sealed: string | undefined, recoveryKey: string | undefined): ClusterKeys | undefined {
  return attempt(() => (sealed && recoveryKey ? openContents(recoveryKey, sealed).keys : undefined));
}

/** With other keys in the spec than on the hosts, the next `up` would drop some unasked. */
function encryptionFaults(server: Server, spec: Spec, keys: ClusterKeys): Fault[] {
  const wanted = encryptionShape.parse(encryptionConfiguration(spec, keys)).resources;
  if (keys.rotation || haveSameKeys(wanted, rulesOn(server))) return [];
  return [{ host: labelOf(server.node), ...OTHER_ENCRYPTION }];
}

const OTHER_ENCRYPTION: Fault = {
  cause: "Its API server's encryption keys are not those of the spec's secrets_encryption_config.",
  remedy: 'Give the spec as it was last applied.',
};

export function keysInFiles(
  servers: Server[],
  survey: Survey,
  own?: ClusterKeys,
): { keys: ClusterKeys; notes: string[] } {
  const controlPlanes = controlPlanesAmong(servers);
  const sealed = sealedKeysOf(servers);
  let keys = unsealed(sealed, survey.recoveryKey ?? own?.recoveryKey);
  if (survey.recoveryKey && sealed && !keys) throw new PermanentError(WRONG_KEY);
  if (!keys) {
    const [first, ...others] = controlPlanes.flatMap((server) => keysOn(server, survey) ?? []);
    if (!first)
      throw new PermanentError({
        cause:
          "No control plane holds the cluster's keys whole, with the encryption keys that the spec names.",
        remedy:
          "Give the spec as it was last applied. If the cluster never ran, clean its hosts with 'keelson node reset'.",
      });
    if (others.some((other) => !isDeepStrictEqual(other, first))) throw new PermanentError(IN_ROTATION);
    keys = withKeysFrom(own, first);
  }
  const found = keys;
  refuse(controlPlanes.flatMap((server) => encryptionFaults(server, survey.spec, found)));
  const isKeyUseless = survey.recoveryKey && !sealed;
  return {
    keys,
    notes: isKeyUseless
      ? ['No host holds anything that the recovery key could open, since backups are off.']
      : [],
  };
}
