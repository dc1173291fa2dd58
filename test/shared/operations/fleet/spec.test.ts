import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { variablesOf, withVariables } from '../../../../shared/parts/flux/variables.ts';
import { fluxConfigurationSchema } from '../../../../shared/spec/blocks/flux.ts';
import { variableName } from '../../../../shared/spec/blocks/flux-values.ts';
import { fleetFileOf } from '../../../../shared/spec/fleet-file.ts';
import { parseSpec } from '../../../../shared/validate/parse.ts';
import { ALL_ROLES, nodeAt, SEEDED } from '../../../support/fixtures.ts';
import { configurationAt, fleetFile } from './fixtures.ts';

describe('a fleet file', () => {
  it('is read from the example, and again as the CLI sends it', () => {
    const text = readFileSync(new URL('../../../../examples/fleet/platform.yml', import.meta.url), 'utf8');
    const { problems, spec } = parseSpec(text, { resolveReference: () => 'a-token' });

    expect(problems).toEqual([]);
    expect(spec && fleetFileOf(spec)).toMatchObject({
      name: 'platform',
      settings: { selector: 'env=prod,!legacy', waves: ['ring=canary', '2', '25%'], timeout: '5m' },
      configuration: { git_repository: { https_key: 'a-token' } },
    });
    expect(parseSpec(JSON.stringify({ fleet: spec?.fleet, flux: spec?.flux })).spec).toEqual(spec);
  });

  it('keeps a wave with several terms whole', () => {
    const { spec } = parseSpec(JSON.stringify(fleetFile('v1', { waves: ['ring=canary,site=north', 5] })));

    expect(spec?.fleet?.waves).toEqual(['ring=canary,site=north', '5']);
  });

  const substitute = { cluster_name: 'mine' };
  it.each([
    ['fleet.selector', { ...fleetFile(), fleet: {} }],
    ['fleet.selector', { ...fleetFile(), fleet: null }],
    ['fleet.selector', fleetFile('v1', { selector: '' })],
    ['fleet.selector', fleetFile('v1', { selector: 'env in (prod)' })],
    ['fleet.waves[0]', fleetFile('v1', { waves: [0] })],
    ['fleet.waves[1]', fleetFile('v1', { waves: [1, '101%'] })],
    ['fleet.waves[0]', fleetFile('v1', { waves: [101] })],
    ['fleet.waves[0]', fleetFile('v1', { waves: [1.5] })],
    ['fleet.waves[0]', fleetFile('v1', { waves: [-1] })],
    ['fleet.waves', fleetFile('v1', { waves: Array(51).fill(1) })],
    ['fleet.timeout', fleetFile('v1', { timeout: '2h' })],
    ['flux', { ...fleetFile(), flux: {} }],
    ['flux', { ...fleetFile(), flux: { a: configurationAt('v1'), b: configurationAt('v1') } }],
    ['nodes', { ...fleetFile(), nodes: [nodeAt(1, ALL_ROLES)] }],
    ['cluster_name', { ...fleetFile(), cluster_name: 'edge' }],
    ['flux_system', { ...fleetFile(), flux_system: { version: '2.8.0' } }],
    [
      'flux.apps.kustomizations.web.post_build.substitute.cluster_name',
      fleetFile('v1', {}, { kustomizations: { web: { post_build: { substitute } } } }),
    ],
  ])('is refused for its %s (case %#)', (path, file) => {
    const { problems } = parseSpec(JSON.stringify(file));

    expect(problems).toMatchObject([{ severity: 'error', path }]);
  });
});

describe('variables', () => {
  it('have a name that Flux takes, for any label', () => {
    fc.assert(
      fc.property(fc.stringMatching(/^[\w.\\@+-]{1,63}$/), (label) => {
        const { cluster_name, ...others } = variablesOf('edge', Object.fromEntries([[label, 'x']]));

        expect(cluster_name).toBe('edge');
        expect(Object.values(others)).toEqual(['x']);
        expect(variableName.safeParse(Object.keys(others)[0]).success).toBe(true);
      }),
      SEEDED,
    );
  });

  it('are refused where two labels would give one different values', () => {
    expect(() => variablesOf('edge', { 'site.id': '1', 'site-id': '2' })).toThrow('label_site_id');
    expect(variablesOf('edge', { 'site.id': '1', 'site-id': '1' }).label_site_id).toBe('1');
  });

  it("override the file's defaults, and leave its other variables", () => {
    const substitute = { label_region: 'north', label_tier: 'edge', colour: 'red' };
    const substitute_from = [{ kind: 'Secret', name: 'more', optional: false }];
    const given = configurationAt('v1', {
      kustomizations: { web: { post_build: { substitute, substitute_from } } },
    });

    const { kustomizations } = withVariables(
      fluxConfigurationSchema.parse(given),
      variablesOf('a', { region: 'south' }),
    );

    expect(kustomizations.web?.post_build).toEqual({
      substitute: { ...substitute, label_region: 'south', cluster_name: 'a' },
      substitute_from,
    });
  });

  it('reach the kustomization that is implied when there is none', () => {
    const { kustomizations } = withVariables(
      fluxConfigurationSchema.parse(configurationAt('v1')),
      variablesOf('a', {}),
    );

    expect(Object.values(kustomizations)).toMatchObject([
      { post_build: { substitute: { cluster_name: 'a' } } },
    ]);
  });
});
