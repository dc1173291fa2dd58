import { expect, it } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { HTTPS_URL } from '../shared/parts/flux/fixtures.ts';
import { ALL_ROLES, nodeAt } from '../support/fixtures.ts';
import { launch } from '../support/lab.ts';

const SPEC = {
  nodes: [nodeAt(1, ALL_ROLES, { ssh_key_path: 'absent' })],
  flux: { apps: { git_repository: { url: HTTPS_URL, https_user: 'me', https_key: { env: 'TOKEN' } } } },
};

/** No home can be made there, so whatever succeeds was offline. */
function render(spec: object, ...flags: string[]) {
  const env = { KEELSON_HOME: '/dev/null/home', TOKEN: 'hunter22' };
  const args = ['dist/keelson.js', 'render', 'flux', '-f', '-', ...flags];
  return launch(process.execPath, args, { env, input: JSON.stringify(spec) }).done;
}

it('renders the objects offline, with Secrets masked', async () => {
  const { stdout } = await render(SPEC);
  const kinds = parseAllDocuments(stdout).map((document) => document.get('kind'));
  expect(kinds).toEqual([
    'Namespace',
    'ServiceAccount',
    'ClusterRoleBinding',
    'Secret',
    'GitRepository',
    'Kustomization',
  ]);
  expect(stdout).not.toContain(btoa('hunter22'));
});

it('resolves secrets on request, and needs no SSH key for that', async () => {
  const { stdout, stderr } = await render(SPEC, '--show-secrets');
  expect(stdout, stderr).toContain(`password: ${btoa('hunter22')}`);
});

it('says so when there is nothing to render', async () => {
  expect(await render({ nodes: SPEC.nodes })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('has no configuration'),
  });
});
