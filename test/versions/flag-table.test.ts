import { createRequire } from 'node:module';
import { expect, it } from 'vitest';
import { labUnavailableReason } from '../../infra/lab/index.ts';
import { DEFAULT_KUBERNETES_VERSION } from '../../shared/spec/version-table.ts';
import { spansOf, surveyEtcd, surveyKubernetes } from './flag-survey.ts';

/** One release of each minor. */
const SURVEYED = {
  kubernetes: [
    ...['1.30.3', '1.31.4', '1.32.3', '1.33.4', '1.34.3', '1.35.12', '1.36.8'],
    DEFAULT_KUBERNETES_VERSION.slice(1),
  ],
  etcd: ['3.5.37', '3.6.18', '3.7.0'],
};

// A snapshot whose file is missing is written, and passes. This throws instead.
const TABLE = createRequire(import.meta.url).resolve('../../shared/validate/flags/table.json');

const reason = labUnavailableReason();

it.skipIf(reason)(
  `the table of flags is what the programs say${reason ? ` (skipped: ${reason})` : ''}`,
  async () => {
    const surveys = {};
    for (const version of SURVEYED.etcd) surveys[version] = await surveyEtcd(version);
    for (const version of SURVEYED.kubernetes) surveys[version] = await surveyKubernetes(version);
    const surveyed = Object.fromEntries(Object.entries(SURVEYED).map(([name, all]) => [name, all.join(' ')]));

    await expect(`${JSON.stringify({ surveyed, ...spansOf(surveys) }, undefined, 2)}\n`).toMatchFileSnapshot(
      TABLE,
    );
  },
);
