import { describeGrant, type IssuedToken, isInForce, type Token } from '../../shared/contract/access.ts';
import { connect } from '../connect.ts';
import { durationOf } from '../program/values.ts';
import { print, printJson, table, tell } from '../terminal/output.ts';
import { intoNewFile } from '../terminal/private-file.ts';

export async function create(
  name: string,
  { ttl, output, json }: { ttl: string; output?: string; json?: boolean },
): Promise<void> {
  const ttlSeconds = durationOf('--ttl', ttl);
  const client = await connect();
  const make = (): Promise<IssuedToken> => client.tokens.create({ name, ttlSeconds });
  const { token, ...record } = await (output ? intoNewFile(output, make) : make());
  if (json) printJson(output ? record : { ...record, token });
  else if (!output) print(token);
  tell(
    `Token ${record.id} for ${name} is valid until ${record.expiresAt}${output ? `: ${output}` : ', and is not shown again.'}`,
  );
  // A name that was used before brings its grants along.
  const grants = (await client.grants.list()).filter(({ principal }) => principal === name);
  for (const grant of grants) tell(`It has the grant ${describeGrant(grant)}`);
  if (grants.length === 0) tell(`It can do nothing until 'keelson grant add ${name}'.`);
}

function stateOf(token: Token): string {
  if (token.revokedAt) return 'revoked';
  return isInForce(token) ? 'in force' : 'expired';
}

export async function list({ json }: { json?: boolean }): Promise<void> {
  const tokens = (await (await connect()).tokens.list()).sort((a, b) => a.name.localeCompare(b.name));
  if (json) return printJson(tokens);
  if (tokens.length === 0) return print("There are no tokens. 'keelson token create' makes one.");
  const rows = tokens.map((token) => [
    token.id,
    token.name,
    stateOf(token),
    token.revokedAt ?? token.expiresAt,
    token.createdBy,
  ]);
  print(table([['ID', 'NAME', 'STATE', 'UNTIL', 'MADE BY'], ...rows]));
}

export async function revoke(which: string, { json }: { json?: boolean }): Promise<void> {
  const client = await connect();
  const chosen = (await client.tokens.list()).filter(({ id, name }) => [id, name].includes(which));
  if (chosen.length === 0) throw new Error(`No token has that id or name. 'keelson token list' shows them.`);
  const revoked: Token[] = [];
  for (const { id } of chosen) revoked.push(await client.tokens.revoke(id));
  if (json) printJson(revoked);
  else print(revoked.map(({ id, name }) => `Revoked ${id} of ${name}.`).join('\n'));
}
