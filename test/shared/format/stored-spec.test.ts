import { readdirSync, readFileSync } from 'node:fs';
import { afterAll, expect, it } from 'vitest';
import { z } from 'zod';
import { shapeOf } from '../../../shared/format/shape.ts';
import { blankCluster } from '../../../shared/model/cluster.ts';
import { specSchema } from '../../../shared/spec/schema.ts';
import { storedSpecSchema } from '../../../shared/spec/stored.ts';
import { parseSpec } from '../../../shared/validate/parse.ts';
import { generationOf, specWith } from '../../support/fixtures.ts';
import { TestHome } from '../../support/home.ts';

const home = await TestHome.open();
afterAll(() => home.close());

it.for(readdirSync('examples').filter((name) => name.endsWith('.yml')))(
  'reads %s back as it was accepted',
  (name) => {
    const { spec } = parseSpec(readFileSync(`examples/${name}`, 'utf8'));
    expect(storedSpecSchema.parse(JSON.parse(JSON.stringify(spec)))).toEqual(spec);
  },
);

it("loads a generation and a draft that the input's checks would refuse or respell", async () => {
  const spec = specWith();
  spec.kubernetes_version = 'v1.12.0';
  spec.services.kubelet.extra_args = { '--Spelt so': 'two\nlines' };
  spec.nodes[0].port = 70_000;
  const generation = { ...generationOf(specWith()), spec };
  const stateOf = () => home.store.stateOf(blankCluster('lax', 'lax'));
  const data = home.store.dataOf({ id: 'run', clusterId: 'lax' });
  await stateOf().putGeneration(1, generation);
  await data.putDraft(spec);

  expect(specSchema.safeParse(spec).error.issues.length).toBeGreaterThan(2);
  expect(await stateOf().generation(1)).toEqual(generation);
  expect(await data.draft()).toEqual(spec);
});

it('fills in no default, and refuses a field that it does not know', () => {
  const { certificates, ...lacking } = specWith();
  expect(storedSpecSchema.safeParse(lacking).error.issues).toMatchObject([{ path: ['certificates'] }]);
  expect(storedSpecSchema.safeParse({ ...specWith(), unheard_of: true }).error.issues).toMatchObject([
    { keys: ['unheard_of'] },
  ]);
});

it('takes no schema whose result it cannot tell', () => {
  expect(() => shapeOf(z.string().transform(Number))).toThrow('"transform"');
});
