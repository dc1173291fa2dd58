import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { publicKeyOf } from '../../../../shared/parts/flux/deploy-keys.ts';
import { expand, parseValues, stepsOf, valuesFile } from '../../../../shared/parts/flux/helm-values.ts';
import { redactorFor, secretOf } from '../../../../shared/parts/flux/secrets.ts';
import { parseFlags } from '../../../../shared/parts/flux/source-control.ts';
import { controllersOf, unitsOf } from '../../../../shared/parts/flux/wanted.ts';
import { hostileText, SEEDED, specWith } from '../../../support/fixtures.ts';
import { CHART, GIT, HTTPS_URL, KNOWN_HOSTS, PRIVATE_KEY, rendered, SSH_URL, textsOf } from './fixtures.ts';
import { SOURCE_FORMS } from './source-forms.ts';

describe('a source', () => {
  it.for(Object.entries(SOURCE_FORMS))('is rendered for %s', ([, { given, kind, spec, secrets = {} }]) => {
    const objects = rendered({ flux: { it: given } });
    expect(objects[`${kind} default/it`].spec).toEqual(spec);
    const found = Object.values(objects).filter((object) => object.kind === 'Secret');
    expect(Object.fromEntries(found.map((each) => [each.metadata.name, textsOf(each)]))).toEqual(secrets);
  });

  it('gets a deploy key only for SSH, and only without a key or a Secret of its own', () => {
    const unitOf = (fields: object) =>
      unitsOf(specWith({ flux: { it: { git_repository: { url: SSH_URL, ...fields } } } }))[0];
    const keyed = unitOf({ ssh_known_hosts: KNOWN_HOSTS, ssh_private_key: PRIVATE_KEY });
    expect(unitOf({ ssh_known_hosts: KNOWN_HOSTS }).deployKeySecret).toBe('it-auth');
    expect(unitOf({ local_auth_ref: 'mine' }).deployKeySecret).toBeUndefined();
    expect(unitOf({ url: HTTPS_URL }).deployKeySecret).toBeUndefined();
    expect(keyed.deployKeySecret).toBeUndefined();
    expect(publicKeyOf(keyed)).toMatch(/^ecdsa-sha2-nistp256 AAAA\S+$/);
  });
});

describe('a configuration', () => {
  it("applies the source's root with Azure's defaults", () => {
    expect(rendered({ flux: { apps: GIT } })['Kustomization default/apps-kustomization-1'].spec).toEqual({
      sourceRef: { kind: 'GitRepository', name: 'apps' },
      path: './',
      interval: '600s',
      timeout: '600s',
      prune: false,
      force: false,
      wait: true,
      serviceAccountName: 'flux-applier',
      suspend: false,
    });
  });

  it("takes Azure's spelling, and respells none of the user's keys", () => {
    const objects = rendered({
      flux: {
        apps: {
          sourceKind: 'GitRepository',
          gitRepository: {
            url: HTTPS_URL,
            httpsUser: 'me',
            httpsCACert: SOURCE_FORMS['git-https-base64'].given.git_repository.https_ca_cert,
          },
          configurationProtectedSettings: { httpsKey: btoa('hush'), apiToken: btoa('token') },
          kustomizations: {
            infra: {},
            web: {
              dependsOn: ['infra'],
              retryIntervalInSeconds: 5,
              postBuild: {
                substitute: { myRegion: 'north', count: 2 },
                substituteFrom: [{ kind: 'Secret', name: 's' }],
              },
            },
          },
        },
      },
    });
    expect(objects['Kustomization default/apps-web'].spec).toMatchObject({
      dependsOn: [{ name: 'apps-infra' }],
      retryInterval: '5s',
      postBuild: {
        substitute: { myRegion: 'north', count: '2' },
        substituteFrom: [{ kind: 'Secret', name: 's', optional: false }],
      },
    });
    expect(Object.keys(textsOf(objects['Secret default/apps-auth']))).toEqual([
      'username',
      'password',
      'ca.crt',
    ]);
    expect(textsOf(objects['Secret default/apps-protected-parameters'])).toEqual({ apiToken: 'token' });
  });

  it('has nothing outside its namespace, with namespace scope', () => {
    expect(
      Object.keys(rendered({ flux: { shop: { ...GIT, scope: 'namespace', namespace: 'shop' } } })),
    ).toEqual([
      'Namespace shop',
      'ServiceAccount shop/flux-applier',
      'RoleBinding shop/keelson:flux-applier',
      'GitRepository shop/shop',
      'Kustomization shop/shop-kustomization-1',
    ]);
  });

  it('calls for the controllers that it needs, and no others', () => {
    const controllers = (fields: object) => controllersOf(specWith(fields)).map((name) => name.split('-')[0]);
    const itself = {
      extension_type: 'Microsoft.Flux',
      configuration_settings: { 'notification-controller.enabled': 'true' },
    };
    expect(controllers({ flux: {}, extensions: {} })).toEqual([]);
    expect(controllers({ flux: { apps: GIT } })).toEqual(['source', 'kustomize']);
    expect(controllers({ extensions: { web: CHART } })).toEqual(['source', 'helm']);
    expect(controllers({ extensions: { flux: itself } })).toEqual(['source', 'kustomize', 'notification']);
  });
});

describe('an extension', () => {
  const extension = (fields: object) => rendered({ extensions: { web: { chart: CHART.chart, ...fields } } });

  it.for([
    [{ version: '1.2.3' }, '1.2.3'],
    [{ major_version: 1 }, '>=1.0.0 <2.0.0'],
    [{ major_version: 0, release_train: 'Preview' }, '>=0.0.0-0 <1.0.0-0'],
  ])('follows %j as %s', ([fields, range]) => {
    expect(extension(fields)['HelmChart keelson-extensions/web'].spec.version).toBe(range);
  });

  it('has its settings as values, and its protected settings in a Secret alone', () => {
    const objects = extension({
      version: '1.2.3',
      values: 'image: {name: web}\nsince: 2024-01-01',
      configuration_settings: { 'image.tag': '1.10', replicas: '2', 'hosts[0].tls': 'false', 'a\\.b': 'c' },
      configuration_protected_settings: { 'db.password': '007' },
    });
    expect(objects['HelmRelease keelson-extensions/web'].spec.values).toEqual({
      image: { name: 'web', tag: '1.10' },
      since: '2024-01-01',
      replicas: 2,
      hosts: [{ tls: false }],
      'a.b': 'c',
    });
    const { 'values.yaml': values } = textsOf(objects['Secret keelson-extensions/web-protected-values']);
    expect(parse(values)).toEqual({ db: { password: '007' } });
  });

  it('gets no right outside its namespace, with namespace scope', () => {
    const objects = extension({ version: '1.2.3', scope: { namespace: { target_namespace: 'shop' } } });
    const outside = Object.keys(objects).filter((name) => !name.includes(' shop/'));
    expect(outside).toEqual(['Namespace shop']);
  });

  it('keeps any text as it is, on the way through a values file', () => {
    const anyText = fc.oneof(
      hostileText,
      fc.string({ unit: 'binary' }),
      fc.constantFrom('yes', '1e3', '~', '\x85\u2028'),
    );
    fc.assert(
      fc.property(anyText, (text) => {
        expect(parseValues(valuesFile({ text }))).toEqual({ text });
      }),
      SEEDED,
    );
  });

  it('places a value where its key says, whatever the names hold', () => {
    const name = fc.string({ unit: fc.constantFrom(...'a.[]\\0 /'), minLength: 1 });
    const steps = fc
      .tuple(name, fc.array(fc.oneof(name, fc.nat(3)), { maxLength: 4 }))
      .map((each) => each.flat());
    const spell = (step) =>
      typeof step === 'number' ? `[${step}]` : `.${step.replace(/[.[\]\\]/g, '\\$&')}`;
    fc.assert(
      fc.property(steps, (path) => {
        const key = path.map(spell).join('').slice(1);
        expect(stepsOf(key)).toEqual(path);
        expect(path.reduce((parent, step) => parent[step], expand([[key, 'x']]).values)).toBe('x');
      }),
      SEEDED,
    );
  });

  it("takes a key such as constructor for the chart's own", () => {
    const { values, refused } = expand([
      ['constructor.prototype.a', 1],
      ['__proto__.b', 1],
    ]);
    expect([JSON.stringify(values), refused]).toEqual([
      '{"constructor":{"prototype":{"a":1}}}',
      ['__proto__.b'],
    ]);
  });
});

describe('a SourceControlConfiguration', () => {
  const legacy = (fields: object) => ({
    source_control_configurations: { old: { repository_url: HTTPS_URL, ...fields } },
  });
  const kustomizationsFor = (params: string) =>
    Object.values(rendered(legacy({ operator_params: params }))).filter(
      ({ kind }) => kind === 'Kustomization',
    );

  it('becomes a source, and a Kustomization for each path that leaves its workloads when it goes', () => {
    const fields = legacy({
      operator_namespace: 'ops',
      operator_scope: 'namespace',
      operator_instance_name: 'first',
      operator_params: `--git-branch main --git-path="apps,base" --git-poll-interval=1m30s --sync-garbage-collection`,
      configuration_protected_settings: { httpsUser: btoa('me'), httpsKey: btoa('hush') },
      enable_helm_operator: true,
    });
    const objects = rendered(fields);
    expect(objects['GitRepository ops/first'].spec).toMatchObject({
      ref: { branch: 'main' },
      interval: '90s',
    });
    expect(textsOf(objects['Secret ops/first-auth'])).toEqual({ username: 'me', password: 'hush' });
    for (const path of ['apps', 'base']) {
      expect(objects[`Kustomization ops/first-${path}`].spec).toMatchObject({
        path: `./${path}`,
        prune: true,
        deletionPolicy: 'Orphan',
      });
    }
    expect(objects).toHaveProperty(['RoleBinding ops/keelson:flux-applier']);
    expect(controllersOf(specWith(fields))).toContain('helm-controller');
  });

  it('gives each path a valid name of its own, whatever the other paths are', () => {
    const segment = fc.stringMatching(/^[aA_-]{1,40}$|^root$/);
    const path = fc.oneof(
      fc.array(segment, { minLength: 1, maxLength: 3 }).map((parts) => parts.join('/')),
      fc.constantFrom('.', 'root'),
    );
    const namesOf = (paths: string[]) =>
      kustomizationsFor(`--git-path=${paths.join(',')}`).map(({ metadata }) => metadata.name);
    fc.assert(
      fc.property(fc.uniqueArray(path, { minLength: 1, maxLength: 4 }), (paths) => {
        const names = namesOf(paths);
        expect(names).toEqual(paths.flatMap((each) => namesOf([each])));
        for (const name of names) expect(name).toMatch(/^[a-z0-9][a-z0-9-]{0,61}[a-z0-9]$/);
      }),
      { ...SEEDED, examples: [[['.', 'root']]] },
    );
  });

  it('reads a flag the same in each way of writing it', () => {
    fc.assert(
      fc.property(
        fc.stringMatching(/^[a-z][a-z =,/-]{0,10}$/),
        fc.constantFrom('=', ' '),
        fc.constantFrom('"', "'"),
        (value, gap, quote) => {
          expect(parseFlags(` --a${gap}${quote}${value}${quote}  --b`)).toEqual([
            ['a', value],
            ['b', undefined],
          ]);
        },
      ),
      SEEDED,
    );
  });
});

describe("Flux's messages", () => {
  const redactorOf = (data) => redactorFor([secretOf('s', 'n', data)]);

  it('lose a secret however it is quoted', () => {
    fc.assert(
      fc.property(hostileText, (text) => {
        const secret = `s3cr${text}et`;
        const spellings = [
          secret,
          JSON.stringify(secret).slice(1, -1),
          Buffer.from(secret).toString('base64'),
          encodeURIComponent(secret),
        ];
        for (const redact of [
          redactorOf({ token: secret }),
          redactorOf({ 'values.yaml': valuesFile({ a: [secret] }) }),
        ])
          for (const spelling of spellings) expect(redact(`bad ${spelling} here`)).toMatch(/^bad \W+ here$/);
      }),
      SEEDED,
    );
  });

  it.for(['{"password": hunter22}', 'db:\n  password: hunter22\n', 'hunter22\n'])(
    'lose what is in the values file %j',
    (text) => {
      expect(redactorOf({ 'values.yaml': text })('bad hunter22 here')).not.toContain('hunter22');
    },
  );

  it('keep the name of the user', () => {
    expect(redactorOf({ username: 'flux', password: 'hush' })('flux')).toBe('flux');
  });
});
