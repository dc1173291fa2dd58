// Reads ginkgo's reports, and decides what became of each test.
import { z } from 'zod';
import { wantOf } from './wants.ts';

const specSchema = z
  .object({
    ContainerHierarchyTexts: z.array(z.string()).nullable(),
    LeafNodeType: z.string(),
    LeafNodeText: z.string(),
    State: z.string(),
    Failure: z.object({ Message: z.string() }).optional(),
  })
  .transform((spec) => ({
    name: [...(spec.ContainerHierarchyTexts ?? []), spec.LeafNodeText].join(' ').trim() || spec.LeafNodeType,
    isTest: spec.LeafNodeType === 'It',
    state: spec.State,
    message: spec.Failure?.Message ?? '',
  }));

const reportSchema = z.array(z.object({ SpecReports: z.array(specSchema).nullable() }));

export type Spec = z.infer<typeof specSchema>;

export interface Result {
  name: string;
  outcome: 'passed' | 'failed' | 'skipped';
  reason?: string;
}

const FAILED = ['failed', 'panicked', 'timedout', 'aborted'];

export function parseReport(json: string): Spec[] {
  return reportSchema.parse(JSON.parse(json)).flatMap((suite) => suite.SpecReports ?? []);
}

/** A dry run reports the tests that it would run as passed. */
export function selectedIn(dryRun: Spec[]): string[] {
  return dryRun.filter(({ isTest, state }) => isTest && state === 'passed').map(({ name }) => name);
}

function judge(name: string, spec: Spec | undefined): Result {
  const want = wantOf(name);
  if (spec?.state === 'passed') return { name, outcome: 'passed' };
  if (want && (!want.failure || want.failure.test(spec?.message ?? ''))) {
    return { name, outcome: 'skipped', reason: want.reason };
  }
  if (spec && FAILED.includes(spec.state)) return { name, outcome: 'failed', reason: spec.message };
  // Conformance allows no other skip, so a test that skips itself, or is never reached, counts against the run.
  return { name, outcome: 'failed', reason: `It did not run to its end. ${spec?.message ?? ''}`.trim() };
}

/** One result for each selected test, and one for each failure of the suite's own set-up or clean-up. */
export function resultsOf(selected: string[], report: Spec[]): Result[] {
  const tests = report.filter(({ isTest }) => isTest);
  const broken = report.filter(({ isTest, state }) => !isTest && FAILED.includes(state));
  const byName = new Map(tests.map((spec) => [spec.name, spec]));
  return [
    ...selected.map((name) => judge(name, byName.get(name))),
    ...broken.map((spec) => judge(spec.name, spec)),
  ];
}

export function countsOf(results: Result[]): string {
  return (['passed', 'failed', 'skipped'] as const)
    .map((kind) => `${results.filter(({ outcome }) => outcome === kind).length} ${kind}`)
    .join(', ');
}

/** Each test that did not pass, with the first line of its reason. */
export function exceptionsOf(results: Result[]): string[] {
  return results
    .filter(({ outcome }) => outcome !== 'passed')
    .map(({ name, outcome, reason = '' }) => `${outcome}: ${name}\n  ${reason.trim().split('\n')[0]}`);
}
