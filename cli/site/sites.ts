import { type Invitation, type Site, siteNameSchema } from '../../shared/contract/sites.ts';
import { connect } from '../connect.ts';
import { print, printJson, table, tell } from '../terminal/output.ts';
import { intoNewFile } from '../terminal/private-file.ts';

interface Options {
  json?: boolean;
  connector?: string;
  output?: string;
}

export function checkSiteName(name: string): string {
  const { error } = siteNameSchema.safeParse(name);
  if (error) throw new Error(`The site's name: ${error.issues[0]?.message}`);
  return name;
}

function formatSites(sites: Site[]): string {
  const time = (text = ''): string => text.replace(/\.\d+/, '');
  const rows = sites.flatMap(({ name, connectors }) =>
    connectors.map(({ id, state, machine = '', seenAt, issuedAt, joinBy, isRotationDue }) => [
      ...[name, id, state, machine, time(seenAt)],
      joinBy
        ? `to join by ${time(joinBy)}`
        : `of ${time(issuedAt)}${isRotationDue ? ', to be replaced' : ''}`,
    ]),
  );
  return table([['SITE', 'CONNECTOR', 'STATE', 'MACHINE', 'HEARD', 'CREDENTIAL'], ...rows]);
}

export async function add(name: string, { output, json }: Options): Promise<void> {
  checkSiteName(name);
  const client = await connect();
  const make = (): Promise<Invitation> => client.sites.add(name);
  const { token, ...invitation } = await (output ? intoNewFile(output, make) : make());
  if (json) printJson(output ? invitation : { ...invitation, token });
  else if (!output) print(token);
  const url = invitation.url ?? process.env.KEELSON_URL;
  tell(`The token lets one connector join, until ${invitation.joinBy}. On a machine at the site, run:`);
  tell(
    `  keelson site connect ${name} --url ${url ?? 'https://HOST:PORT'} --token-file ${output ?? 'FILE'} --allow RANGE:22 --install`,
  );
  if (!url) tell("HOST:PORT is where 'keelson serve --listen' has this home listen.");
}

export async function list({ json }: Options): Promise<void> {
  const sites = await (await connect()).sites.list();
  if (json) printJson(sites);
  else print(sites.length > 0 ? formatSites(sites) : "There are no sites. 'keelson site add' makes one.");
}

export async function change(
  verb: 'rotate' | 'revoke',
  name: string,
  { connector, json }: Options,
): Promise<void> {
  const site = await (await connect()).sites[verb](checkSiteName(name), connector);
  if (json) printJson(site);
  else print(formatSites([site]));
}
