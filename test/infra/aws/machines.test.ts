import { readFileSync } from 'node:fs';
import { getLanguageService, TextDocument } from 'amazon-states-language-service';
import validate from 'asl-validator';
import { describe, expect, it } from 'vitest';
import { FUNCTION_ARN_PREFIX } from '../../../infra/embedded/function-arns.ts';
import { MACHINE_NAMES } from '../../../workflows/workflows.ts';
import { arn, synthesize, Template } from '../../support/aws/template.ts';
import { COVERED_FEATURES } from '../embedded/interpreter/cases/index.ts';

const template = new Template(synthesize());
const embedded = JSON.parse(
  readFileSync(new URL('../../../dist/build.json', import.meta.url), 'utf8'),
).machines;

function deployed(name: string): string {
  const machines = template.all('AWS::StepFunctions::StateMachine').map(({ Properties }) => Properties);
  return machines.find(({ StateMachineName }) => StateMachineName === `Keelson-${name}`)?.DefinitionString;
}

async function complaintsOfAws(definition: string): Promise<string[]> {
  const service = getLanguageService({});
  const document = TextDocument.create('machine.asl.json', 'asl', 1, definition);
  const diagnostics = await service.doValidation(document, service.parseJSONDocument(document));
  return diagnostics.map(({ message }) => String(message));
}

// biome-ignore lint/suspicious/noExplicitAny: each type of state has fields of its own
type Fields = Record<string, any>;

/** The fields that only join states together, which every case has. */
const STRUCTURE = ['Type', 'Next', 'End', 'StartAt', 'States', 'Variable'];

/** In the spelling of the cases' `features`. */
function featuresOf(graph: Fields): string[] {
  const fieldsOf = (prefix: string, object: Fields): string[] =>
    Object.keys(object).flatMap((field) => (STRUCTURE.includes(field) ? [] : prefix + field));
  const ofState = (state: Fields): string[] => [
    state.Type,
    ...fieldsOf(`${state.Type}.`, state),
    ...(state.Retry ?? []).flatMap((retrier: Fields) => fieldsOf('Retry.', retrier)),
    ...(state.Catch ?? []).flatMap((catcher: Fields) => fieldsOf('Catch.', catcher)),
    ...(state.Choices ?? []).flatMap((rule: Fields) => fieldsOf('', rule)),
    ...[state.ItemProcessor ?? [], state.Branches ?? []].flat().flatMap(featuresOf),
  ];
  return [
    ...fieldsOf('', graph).filter((field) => field !== 'ProcessorConfig' || graph[field].Mode !== 'INLINE'),
    ...(JSON.stringify(graph).match(/States\.\w+|\$\$\.[\w.]+/g) ?? []),
    ...Object.values<Fields>(graph.States).flatMap(ofState),
  ];
}

describe.each(MACHINE_NAMES)('the %s machine', (name) => {
  it('is the same embedded and deployed, but for where its functions are', () => {
    const local = deployed(name).replaceAll(arn('lambda', 'function:Keelson-'), FUNCTION_ARN_PREFIX);

    expect(JSON.parse(local)).toEqual(embedded[name]);
  });

  it('uses only features that are cross-checked against moto', () => {
    const used = new Set(featuresOf(embedded[name]));

    expect(used).toContain('Retry.JitterStrategy');
    expect([...used].filter((feature) => !COVERED_FEATURES.has(feature))).toEqual([]);
  });

  it('has a way on from each Choice when no rule matches', () => {
    const used = featuresOf(embedded[name]);
    const count = (feature: string): number => used.filter((each) => each === feature).length;

    expect(count('Choice.Default')).toBe(count('Choice'));
  });

  it('passes both validators', async () => {
    expect(validate(JSON.parse(deployed(name))).errors).toEqual([]);
    expect(await complaintsOfAws(deployed(name))).toEqual([]);
  });
});

it('has validators that notice a broken machine', async () => {
  const broken = deployed('plan').replace('"Next":"Plan"', '"Next":"Nowhere"');

  expect(validate(JSON.parse(broken)).errors).not.toEqual([]);
  expect(await complaintsOfAws(broken)).not.toEqual([]);
});
