import { afterEach, beforeEach, describe, expect, it } from 'vitest';
import { loadSpecText } from '../../../../cli/spec/spec-file.ts';
import { maskSecrets } from '../../../../shared/spec/secrets.ts';
import { newSshKey } from '../../../support/loopback.ts';
import { FORBIDDEN, openTeams, specFor } from './teams.ts';

const STORED = {
  'a/key': newSshKey(),
  'a/other-key': newSshKey(),
  'a/password': 'hunter2\r\n',
  'b/key': newSshKey(),
};
let teams;
let read;

beforeEach(async () => {
  teams = await openTeams();
  read = [];
  teams.home.services.readSecret = async ({ name }) => {
    read.push(name);
    if (!(name in STORED)) throw new Error('There is no such secret.');
    return STORED[name];
  };
});
afterEach(() => teams.home.close());

const withKey = (name, labels = { team: 'a' }) => ({ ...specFor('new', labels), ssh_key: { ssm: name } });
async function draftOf(spec) {
  const { id } = await teams.owner.plan('new', spec);
  const { store } = teams.home;
  return store.dataOf(await store.runs.get({ cluster: 'new', id })).draft();
}
async function fromFile(fields) {
  const { ok, problems, spec } = await loadSpecText(JSON.stringify(fields), '.');
  expect(ok, JSON.stringify(problems)).toBe(true);
  return spec;
}

describe('a stored secret', () => {
  it('passes through the command line by name, and each host gets its own', async () => {
    const nodes = ['a/key', 'a/other-key', 'a/key'].map((name, at) => ({
      address: `192.0.2.${at + 1}`,
      user: 'ops',
      role: ['etcd', 'controlplane', 'worker'],
      ssh_key: { secrets_manager: name },
    }));
    const private_registries = [
      { url: 'registry.example.com', user: 'ops', password: { ssm: 'a/password' } },
    ];

    const draft = await draftOf(await fromFile({ nodes, private_registries }));

    expect(draft.nodes.map(({ ssh_key }) => ssh_key)).toEqual([
      STORED['a/key'],
      STORED['a/other-key'],
      STORED['a/key'],
    ]);
    expect(draft.private_registries[0].password).toBe('hunter2');
    expect(read.sort()).toEqual(['a/key', 'a/other-key', 'a/password']);
  });

  it("serves a linked cluster's connection", async () => {
    const connection = { host: 'https://192.0.2.1:6443', token: { ssm: 'a/password' } };

    expect((await draftOf(await fromFile({ connection }))).connection.token).toBe('hunter2');
  });

  it('is never shown, even if the request calls its field inline', async () => {
    const agent = { agent_env: { MODE: { ssm: 'a/password' } } };
    const draft = await draftOf({ ...withKey('a/key'), agent, inline_fields: ['agent.agent_env.MODE'] });

    expect(draft.inline_fields).toEqual([]);
    expect(JSON.stringify(maskSecrets(draft))).not.toContain('hunter2');
  });

  it.for([
    ['missing', 'a/none', 'ssh_key: There is no such secret.'],
    ['no key', 'a/password', 'ssh_key: This is not a private key'],
    ['named by an ARN', 'arn:aws:ssm:us-east-1:111122223333:parameter/a', 'with no ARN'],
  ])('is refused by its field if it is %s', async ([, name, message]) => {
    const refusal = await teams.owner.plan('new', withKey(name)).catch((error) => error.message);

    expect(refusal).toContain(message);
    expect(refusal).not.toContain('hunter2');
  });

  it('is refused by an embedded home', async () => {
    teams.home.services.readSecret = undefined;

    await expect(teams.owner.plan('new', withKey('a/key'))).rejects.toThrow('Only a home on AWS');
  });

  it('is read for a grantee only if a grant on that cluster names it', async () => {
    const operator = await teams.granted('op', 'operator', 'team=a', { secrets: ['ssm:a/*'] });
    await teams.granted('op', 'operator', 'team=c');
    const without = await teams.granted('other', 'admin');

    await expect(operator.plan('new', withKey('b/key'))).rejects.toMatchObject(FORBIDDEN);
    await expect(operator.plan('new', withKey('a/key', { team: 'c' }))).rejects.toMatchObject(FORBIDDEN);
    await expect(without.plan('new', withKey('a/key'))).rejects.toMatchObject(FORBIDDEN);
    expect(read).toEqual([]);

    await operator.plan('new', withKey('a/key'));
    expect(read).toEqual(['a/key']);
  });
});
