import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { METRICS } from '../../../infra/aws/lambda/environment.ts';
import { openApiDocument } from '../../../infra/aws/openapi.ts';
import { ROUTES } from '../../../infra/aws/routes.ts';
import { noticeSchema, outcomeEventSchema } from '../../../shared/contract/events.ts';
import { CLI, runNode } from '../../support/aws/deployment.ts';

function page(name: string): string {
  return readFileSync(new URL(`../../../docs/${name}`, import.meta.url), 'utf8');
}

describe('the package', () => {
  it("exports the construct, the spec's schema and the client, and nothing else", async () => {
    const script = "console.log(Object.keys(await import('keelson')).join(' '))";

    const { stdout } = await runNode(['--input-type=module', '--eval', script]);

    expect(stdout.trim()).toBe(
      'ApiError Keelson KeelsonClient KeelsonCluster awsTransport specSchema tokenTransport',
    );
  });

  it('refuses a deployment with incomplete options, in the words of its flags', async () => {
    const { code, stderr } = await runNode([CLI, 'deploy', '--dry-run', '--private-api']);

    expect([code, stderr]).toEqual([1, expect.stringContaining('--private-api: It needs a VPC')]);
  });
});

describe('the docs', () => {
  it('have the present OpenAPI document (`npm run openapi` writes it)', async () => {
    await expect(`${JSON.stringify(openApiDocument(), undefined, 2)}\n`).toMatchFileSnapshot(
      '../../../docs/openapi.json',
    );
  });

  it('name every route, metric and field of an event', () => {
    for (const { method, path } of ROUTES)
      expect(page('reference/api.md')).toContain(`\`${method} ${path}\``);
    for (const name of Object.values(METRICS)) expect(page('guides/aws.md')).toContain(`\`${name}\``);
    for (const field of Object.keys({ ...outcomeEventSchema.shape, ...noticeSchema.shape }))
      expect(page('guides/aws.md')).toContain(`"${field}"`);
  });
});
