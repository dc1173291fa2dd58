import { afterAll, describe, expect, it } from 'vitest';
import { OPERATOR_NAMES } from '../../../../infra/embedded/interpreter/language/choice.ts';
import { CASES, COVERED_FEATURES, runOnInterpreter } from './cases/index.ts';
import { Sandbox } from './harness.ts';

const sandbox = new Sandbox();
afterAll(() => sandbox.clean());

describe('the cases shared with moto', () => {
  it.concurrent.for(CASES)('$name', async (subject, { expect }) => {
    expect(await runOnInterpreter(sandbox, subject)).toEqual(subject.expected);
  });

  it('cover every Choice operator', () => {
    expect(OPERATOR_NAMES.filter((name) => !COVERED_FEATURES.has(name))).toEqual([]);
  });
});
