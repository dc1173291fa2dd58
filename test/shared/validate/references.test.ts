import { expect, it } from 'vitest';
import { fluxRedactorOf } from '../../../shared/parts/flux/redaction.ts';
import { differencesFrom } from '../../../shared/plan/differences.ts';
import { specSchema } from '../../../shared/spec/schema.ts';
import { maskSecrets, redact } from '../../../shared/spec/secrets.ts';
import { parseSpec } from '../../../shared/validate/parse.ts';
import { parseResolvedSpec } from '../../../shared/validate/resolved.ts';
import { ONE_NODE, onlyProblem } from '../spec/fixtures.ts';

const VALUES = { REGION: 'hidden-region', USER: 'hide', VALUES: 'db:\n  dsn: hidden-dsn\n' };
const chart = 'chart: {repository: "https://charts.example.com", name: a}, version: 1.0.0';
const LINKED = 'connection: {host: "https://192.0.2.1", token: abcdefgh}\n';
const FILE = `${LINKED}agent: {agent_env: {REGION: {env: REGION}, LEVEL: verbose}}
flux:
  apps: {git_repository: {url: "https://git.example.com/a", https_user: {env: USER}, https_key: swordfish}}
extensions:
  private: {${chart}, values: {file: VALUES}}
  public: {${chart}, values: "colour: shown"}
`;

/** As the server stores what the CLI sends. */
function stored(text, change = (spec) => spec) {
  const sent = parseSpec(text, { resolveReference: ({ env, file }) => VALUES[env ?? file] });
  expect(sent.problems).toEqual([]);
  const { spec, problems } = parseResolvedSpec(change(sent.spec));
  expect(problems).toEqual([]);
  return specSchema.parse(JSON.parse(JSON.stringify(spec)));
}

it("hides what came from a reference, and all of agent_env, in a spec's history and in a plan", () => {
  const [before, spec] = [stored(LINKED), stored(FILE)];
  const plans = [differencesFrom({ spec: before }, { spec }), differencesFrom({ spec }, { spec: before })];
  for (const shown of [maskSecrets(spec), ...plans].map((each) => JSON.stringify(each))) {
    expect(shown).not.toMatch(/hidden|hide|verbose|inline_fields/);
    expect(shown).toMatch(/REGION.*colour: shown/);
  }
});

it('hides every field that takes a reference, if the spec does not say which were inline', () => {
  const spec = stored(FILE, ({ inline_fields: _, ...older }) => older);
  expect(JSON.stringify(maskSecrets(spec))).not.toMatch(/hidden|hide|verbose|shown/);
});

it('hides them in messages, a short one only as a word', () => {
  const message = `in hidden-region (${btoa('hidden-region')}), user "hide" is in the hideout, says the verbose log`;
  expect(redact(message, stored(FILE))).toBe(
    'in ******** (********), user "********" is in the hideout, says the verbose log',
  );
});

it("hides single values of a referenced file, and a fleet's references, in what Flux says", () => {
  const { flux, ...spec } = stored(FILE);
  const fleet = [{ name: 'apps', revision: '1', labels: {}, configuration: flux.apps }];
  expect(fluxRedactorOf({ spec, fleet })('hide cannot dial hidden-dsn; shown')).toBe(
    '******** cannot dial ********; shown',
  );
});

it('does not let a file say what is inline', () => {
  expect(onlyProblem(`${ONE_NODE}inline_fields: [trusted_ca]`).severity).toBe('error');
});

it('hides a flag, a variable and an include that came from a reference, whatever they are called', () => {
  const services =
    'services: {kubelet: {extra_args: {provider-id: {env: REGION}}, extra_env: [A=shown, B: {env: REGION}]}}';
  const resolveReference = ({ env }) => (env ? VALUES[env] : 'https://example.com/hidden.yaml');
  const { spec } = parseSpec(`${ONE_NODE}${services}\naddons_include: [{file: url}]\n`, { resolveReference });
  expect(spec.services.kubelet).toMatchObject({
    extra_args: { 'provider-id': 'hidden-region' },
    extra_env: ['A=shown', 'B=hidden-region'],
  });
  expect(JSON.stringify(maskSecrets(spec))).toMatch(/^(?!.*(hidden|secret_fields)).*A=shown/);
  expect(redact('in hidden-region', spec)).toBe('in ********');
});
