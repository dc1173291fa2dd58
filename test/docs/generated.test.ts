// `npm run generate` rewrites whatever fails here.

import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { specJsonSchema } from '../../shared/spec/json-schema.ts';
import { expectFile } from './generated-file.ts';
import { specReference } from './spec-reference.ts';
import { workflowDiagram } from './workflow-diagram.ts';

it('has the present JSON Schema', () => expectFile('schema.json', JSON.stringify(specJsonSchema())));

it('has the present spec reference', () => expectFile('docs/reference/spec.md', specReference()));

it('has the present diagram of converge, and names every machine', async () => {
  const { machines } = JSON.parse(readFileSync('dist/build.json', 'utf8'));
  const page = readFileSync('docs/internals/architecture.md', 'utf8');

  expect(page).toContain('```mermaid');
  await expect(
    page.replace(/```mermaid[^`]*```/, () => workflowDiagram(machines.converge)),
  ).toMatchFileSnapshot('../../docs/internals/architecture.md');
  for (const name of Object.keys(machines)) expect(page).toMatch(new RegExp(`^${name} `, 'm'));
});
