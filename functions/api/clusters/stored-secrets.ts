import pMap from 'p-map';
import { messageOf } from '../../../shared/base/errors.ts';
import { isAmong, type StoredSecret, spelled } from '../../../shared/contract/stored-secrets.ts';
import { MASK } from '../../../shared/spec/access-values.ts';
import { withoutLastLineBreak } from '../../../shared/spec/references.ts';
import { labelsOf, type Spec } from '../../../shared/spec/schema.ts';
import type { ParseResult } from '../../../shared/validate/parse.ts';
import { parseResolvedSpec } from '../../../shared/validate/resolved.ts';
import { Refusal } from '../../runtime/refusal.ts';
import type { Services } from '../../runtime/services.ts';
import { Denial, type Rights, selects } from '../access/rights.ts';

export interface Sender {
  services: Services;
  rights: Rights;
}

/** They are read while API Gateway waits. */
const MAX_STORED_SECRETS = 100;

/** Whoever may name a secret can have it written to a host of their own. */
function refuseOthersSecrets({ rights }: Sender, spec: Spec | undefined, secrets: StoredSecret[]): void {
  if (rights.coversAll('admin')) return;
  const labels = spec ? labelsOf(spec) : {};
  const granted = rights
    .giving('operator')
    .flatMap((grant) => (spec?.fleet || selects(grant, labels) ? (grant.secrets ?? []) : []));
  const other = secrets.find((secret) => !isAmong(granted, secret));
  if (other)
    throw new Denial(
      `No grant lets you use ${spelled(other)} here. An administrator adds one with 'keelson grant add --secret'.`,
    );
}

/** Checks the spec of a request, with the secrets that it names read into it. */
export async function parseRequestedSpec(sender: Sender, document: unknown): Promise<ParseResult> {
  const { readSecret } = sender.services;
  if (!readSecret) return parseResolvedSpec(document);
  const first = parseResolvedSpec(document, () => MASK);
  const secrets = [
    ...new Map([...first.storedSecrets.values()].map((each) => [spelled(each), each])).values(),
  ];
  if (secrets.length === 0) return first;
  if (secrets.length > MAX_STORED_SECRETS)
    throw new Refusal(400, 'InvalidSpec', `A spec may name at most ${MAX_STORED_SECRETS} stored secrets.`);
  refuseOthersSecrets(sender, first.spec, secrets);

  const read = async (secret: StoredSecret): Promise<[string, string | Error]> => [
    spelled(secret),
    await readSecret(secret).catch((error: unknown) => new Error(messageOf(error))),
  ];
  const values = new Map(await pMap(secrets, read, { concurrency: 10 }));
  return parseResolvedSpec(document, (secret) => {
    const value = values.get(spelled(secret));
    if (typeof value !== 'string') throw value;
    if (value === MASK) throw new Error('It holds the mask that hides a secret. Store the real value.');
    return withoutLastLineBreak(value);
  });
}
