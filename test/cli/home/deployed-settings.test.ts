import { describe, expect, it } from 'vitest';
import { compareSettings, deployedSettings, optionsFor } from '../../../cli/home/deployed-settings.ts';
import { settingsOf } from '../../../infra/aws/options.ts';
import { arn, OPTION_SETS, PRIVATE_OPTIONS } from '../../support/aws/template.ts';

const [KEY, OTHER_KEY] = [OPTION_SETS.adopting.key, arn('kms', 'key/other')];
const URL = 'https://abc.execute-api.us-east-1.amazonaws.com/api';
const stackWith = (given) => ({
  Url: URL,
  StateKey: KEY,
  StateTable: given.table ?? 'own',
  Settings: JSON.stringify(settingsOf(optionsFor({}, given))),
});
const changes = (outputs, wishes) =>
  compareSettings(deployedSettings(outputs), optionsFor(outputs, wishes)).lines.filter(
    (line) => !line.startsWith(' '),
  );

describe('deploying again', () => {
  it.for(Object.entries(OPTION_SETS))('keeps every option of the %s stack', ([, given]) => {
    expect(optionsFor(stackWith(given), {})).toEqual(optionsFor({}, given));
    expect(changes(stackWith(given), {})).toEqual([]);
    expect(changes(stackWith(given), given)).toEqual([]);
  });

  it('shows what is added, replaced and dropped', () => {
    expect(
      changes(stackWith(PRIVATE_OPTIONS), {
        subnets: 'subnet-0a1b2c3d',
        tracing: true,
        unset: ['private-api'],
      }),
    ).toEqual([
      '- --subnets subnet-0a1b2c3d,subnet-1a1b2c3d',
      '+ --subnets subnet-0a1b2c3d',
      '- --private-api',
      '+ --tracing',
    ]);
    expect(optionsFor(stackWith(PRIVATE_OPTIONS), { reset: true })).toEqual(optionsFor({}, {}));
  });

  it('takes a restored table, and the key that the stack has anyway', () => {
    expect(optionsFor(stackWith({}), { table: 'restored', key: KEY, bucket: 'kept' }).table).toBe('restored');
  });

  it.for([
    [{}, { key: OTHER_KEY }, 'cannot be changed'],
    [OPTION_SETS.adopting, { key: OTHER_KEY }, 'cannot be changed'],
    [OPTION_SETS.adopting, { reset: true }, 'would lose its state'],
    [OPTION_SETS.company, { unset: ['key'] }, 'Without --key'],
    [{}, { unset: ['privat-api'] }, 'not an option'],
    [{}, { unset: ['tracing'], tracing: true }, 'both given and unset'],
    [PRIVATE_OPTIONS, { unset: ['vpc'] }, '--subnets: Give both'],
  ])('refuses, after %j, %j', ([before, wishes, message]) => {
    expect(() => optionsFor(stackWith(before), wishes)).toThrow(message);
  });

  it('refuses to drop an option that only a newer release knows', () => {
    expect(() => optionsFor({ Url: URL, Settings: '{"siteRelay":true}' }, {})).toThrow('--site-relay');
  });
});

describe('a stack with no record of its options', () => {
  const closed = {
    Url: URL.replace('abc', 'abc-vpce-0a1b2c3d'),
    StepSecurityGroups: 'sg-0a1b2c3d',
    AgentUrl: 'a',
    PrivateAgentUrl: 'a',
  };

  it('is not made public or taken out of its VPC by an omission', () => {
    expect(() => optionsFor(closed, {})).toThrow('has a private API and runs its steps in a VPC');
    expect(optionsFor(closed, PRIVATE_OPTIONS)).toMatchObject({ privateApi: true, publicAgentApi: false });
    expect(optionsFor(closed, { reset: true }).privateApi).toBe(false);
  });

  it("keeps the agents' public API that it has", () => {
    expect(optionsFor({ Url: URL, AgentUrl: 'a', PrivateAgentUrl: 'b' }, {}).publicAgentApi).toBe(true);
  });
});
