import { describe, expect, it } from 'vitest';
import { HEARTBEAT_ROUTE } from '../../../functions/agent-api/app.ts';
import { NEEDS } from '../../../infra/aws/needs.ts';
import { alsoAllows } from '../../../infra/aws/policies.ts';
import { ROUTES, type Route } from '../../../infra/aws/routes.ts';
import { type Access, invocation, isAllowed } from '../../support/aws-iam.ts';
import { arn, PRIVATE_OPTIONS, type Statement, synthesize, Template } from '../../support/aws-template.ts';

const template = new Template(synthesize());
const closed = new Template(synthesize(PRIVATE_OPTIONS));
const api = template.api();

/** Includes the names that would make one route's path look like another's. */
const PARAMETERS = ['edge', ...new Set(ROUTES.flatMap(({ path }) => /\/(\w+)$/.exec(path)?.[1] ?? []))];

async function reachable(statements: Statement[]): Promise<string[]> {
  const names = new Set<string>();
  for (const { name, method, path } of ROUTES) {
    for (const instance of new Set(PARAMETERS.map((value) => path.replace(/\{\w+\}/g, value)))) {
      if (await isAllowed(template, statements, invocation(api, method, instance))) names.add(name);
    }
  }
  return [...names];
}

function routesWith(...permissions: string[]): string[] {
  return ROUTES.filter(({ permission }) => permissions.includes(permission)).map(({ name }) => name);
}

describe('the API', () => {
  it('has a method with IAM authorization for each route, and no other', () => {
    const expected = ROUTES.map(({ method, path, servedBy }) => ({
      method,
      path,
      servedBy,
      authorization: 'AWS_IAM',
    }));

    expect(new Set(api.methods)).toEqual(new Set(expected));
  });

  it.for([
    ['Viewer', routesWith('read')],
    ['Operator', routesWith('read', 'operate')],
    ['KubeconfigReader', ['kubeconfig', 'outputs', 'readGeneration', 'issueAgentManifest']],
    ['Administrator', ROUTES.map(({ name }) => name)],
  ] as const)('gives the %s policy its routes, whatever a cluster is named', async ([policy, expected]) => {
    expect(await reachable(template.policy(policy))).toEqual(expected);
    expect(template.policy(policy).map(({ Action }) => Action)).toEqual(['execute-api:Invoke']);
  });

  it.for([
    ['/{name}', '/{name}/keys', true],
    ['/{name}/nodes', '/{name}/keys/{id}', true],
    ['/{name}/nodes', '/{name}/keys', false],
    ['/{name}/keys', '/{name}', false],
  ] as const)('knows whether a grant of %s covers %s', ([granted, other, expected]) => {
    const route = (path: string): Route => ({ ...(ROUTES[0] as Route), path });

    expect(alsoAllows(route(granted), route(other))).toBe(expected);
  });

  it('when private, answers only through its endpoint, and still only to those with a policy', async () => {
    const list = invocation(closed.api(), 'GET', '/v1/clusters');
    const through = (endpoint: string): Access => ({ ...list, context: { 'aws:SourceVpce': endpoint } });
    const endpoint = closed.only('AWS::EC2::VPCEndpoint').ref;

    expect(closed.output('Url')).toContain(`-${endpoint}.execute-api.`);
    expect(await isAllowed(closed, closed.policy('Viewer'), through(endpoint))).toBe(true);
    expect(await isAllowed(closed, closed.policy('Viewer'), through('vpce-other'))).toBe(false);
    expect(await isAllowed(closed, closed.policy('Viewer'), list)).toBe(false);
    expect(await isAllowed(closed, [], through(endpoint))).toBe(false);
  });
});

describe("the agents' APIs", () => {
  const heartbeat = { ...HEARTBEAT_ROUTE, authorization: 'NONE', servedBy: 'agent-api' };
  const admits = (stack: Template, endpoint: string): Promise<boolean> =>
    isAllowed(stack, [], {
      ...invocation(stack.api('private'), 'POST', '/v1/clusters/edge/heartbeat'),
      context: { 'aws:SourceVpce': endpoint },
    });
  const urlsGiven = (stack: Template): Set<string> =>
    new Set(
      [...stack.functions().values()].map(({ Environment }) => Environment.Variables.KEELSON_AGENT_URL),
    );

  it.for([
    ['public', 'REGIONAL'],
    ['private', 'PRIVATE'],
  ] as const)('serve only heartbeats when %s, throttled, and log no header or body', ([which, type]) => {
    const { methods, stage, Properties } = template.api(which);

    expect(methods).toEqual([heartbeat]);
    expect(Properties.EndpointConfiguration).toEqual({ Types: [type] });
    expect(stage.MethodSettings).toMatchObject([{ ThrottlingRateLimit: 50, DataTraceEnabled: false }]);
    expect(Object.values(JSON.parse(stage.AccessLogSetting.Format))).toEqual(
      [
        'requestTime',
        'requestId',
        'identity.vpceId',
        'identity.sourceIp',
        'httpMethod',
        'path',
        'status',
        'responseLatency',
      ].map((field) => `$context.${field}`),
    );
  });

  it("may call their own function and no other, which the operators' API may not", () => {
    const grants = template
      .all('AWS::Lambda::Permission')
      .filter(({ Properties }) => Properties.Principal === 'apigateway.amazonaws.com')
      .map(({ Properties }) => [Properties.SourceArn, template.functionAt(Properties.FunctionName)]);
    const expected = [api, template.api('public'), template.api('private')].flatMap(({ ref, methods }) =>
      [...new Set(methods.map(({ servedBy }) => servedBy))].map((name) => [
        arn('execute-api', `${ref}/api/*/*`),
        name,
      ]),
    );

    expect(grants.sort()).toEqual(expected.sort());
  });

  it('are public by default, and let any endpoint ask to join a scope', async () => {
    const urlOf = (which: 'public' | 'private'): string =>
      `https://${template.api(which).ref}.execute-api.us-east-1.amazonaws.com/api`;

    expect([template.output('AgentUrl'), template.output('PrivateAgentUrl')]).toEqual([
      urlOf('public'),
      urlOf('private'),
    ]);
    expect(urlsGiven(template)).toEqual(new Set([urlOf('public')]));
    expect(await admits(template, 'vpce-0a1b2c3d')).toBe(true);
  });

  it('open no public way into a deployment whose API is private', async () => {
    const endpoint = closed.only('AWS::EC2::VPCEndpoint').ref;

    expect(() => closed.api('public')).toThrow('no public API');
    expect(closed.output('AgentUrl')).toContain(`${closed.api('private').ref}-${endpoint}.execute-api.`);
    expect(urlsGiven(closed)).toEqual(new Set([closed.output('AgentUrl')]));
    expect([await admits(closed, endpoint), await admits(closed, 'vpce-0a1b2c3d')]).toEqual([true, false]);
  });

  it('take endpoints of their own, and a public API on request', () => {
    const agentEndpoints = ['vpce-0a1b2c3d', 'vpce-1a1b2c3d'];
    const both = new Template(synthesize({ ...PRIVATE_OPTIONS, agentEndpoints, publicAgentApi: true }));

    expect(both.api('private').Properties.EndpointConfiguration.VpcEndpointIds).toEqual(agentEndpoints);
    expect(both.output('PrivateAgentUrl')).toContain('-vpce-0a1b2c3d.execute-api.');
    expect(both.output('AgentUrl')).toContain(`//${both.api('public').ref}.execute-api.`);
  });
});

describe('the roles', () => {
  const key = arn('kms', `key/${template.only('AWS::KMS::Key').ref}`);
  const table = arn('dynamodb', `table/${template.only('AWS::DynamoDB::Table').ref}`);
  const bucket = `arn:aws:s3:::${template.only('AWS::S3::Bucket').ref}`;
  const decrypt = (purpose: string): Access => {
    return { action: 'kms:Decrypt', resource: key, context: { 'kms:EncryptionContext:purpose': purpose } };
  };
  const read = (action: string, partition: string): Access => {
    return {
      action: `dynamodb:${action}`,
      resource: table,
      context: { 'dynamodb:LeadingKeys': [partition] },
    };
  };
  const blob = (purpose: string): Access => ({
    action: 's3:GetObject',
    resource: `${bucket}/id/${purpose}/1`,
  });

  it('keep every secret from the function that serves viewers and operators, which reads only plans', async () => {
    const may = (access: Access): Promise<boolean> =>
      isAllowed(template, template.statementsOf('api'), access);

    for (const access of [decrypt('plan'), blob('plan'), read('Query', 'CLUSTER#id')]) {
      expect(await may(access), JSON.stringify(access)).toBe(true);
    }
    for (const access of [
      ...['spec', 'keys', 'facts'].flatMap((purpose) => [decrypt(purpose), blob(purpose)]),
      { action: 'kms:Decrypt', resource: key },
      read('GetItem', 'KEYS#id'),
      read('Query', 'KEYS#id'),
      { action: 'dynamodb:Scan', resource: table },
    ]) {
      expect(await may(access), JSON.stringify(access)).toBe(false);
    }
  });

  it('let the function that anyone can call write only what agents report', async () => {
    const statements = template.statementsOf('agent-api');
    const writable: string[] = [];
    for (const partition of [
      'AGENT#id',
      'ENDPOINTS#a',
      'SCOPES',
      'SCOPE-MEMBERS',
      'CLUSTERS',
      'CLUSTER#id',
      'KEYS#id',
    ]) {
      if (await isAllowed(template, statements, read('PutItem', partition))) writable.push(partition);
    }

    expect(writable).toEqual(['AGENT#id', 'ENDPOINTS#a']);
    expect(statements.flatMap(({ Action }) => Action).sort()).toEqual([
      'dynamodb:GetItem',
      'dynamodb:PutItem',
      'dynamodb:Query',
      'logs:CreateLogStream',
      'logs:PutLogEvents',
    ]);
    for (const partition of ['KEYS#id', 'CLUSTER#id', 'RUN#id']) {
      expect(await isAllowed(template, statements, read('GetItem', partition))).toBe(false);
    }
  });

  it('belong to one function each, and let none change or delete the audit trail', async () => {
    const functions = template.functions();

    expect(new Set([...functions.values()].map(({ Role }) => Role)).size).toBe(functions.size);
    for (const name of functions.keys()) {
      for (const action of ['UpdateItem', 'DeleteItem']) {
        expect(await isAllowed(template, template.statementsOf(name), read(action, 'AUDIT#edge'))).toBe(
          false,
        );
      }
    }
  });
});

it('lets each function read what it updates, since an update migrates an older item first', () => {
  for (const [name, needs] of Object.entries(NEEDS)) {
    const partitions = (action) => needs.flatMap((need) => need[action] ?? []);
    expect(partitions('get'), name).toEqual(expect.arrayContaining(partitions('update')));
  }
});
