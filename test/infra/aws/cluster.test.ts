import { App, CfnParameter, Duration, RemovalPolicy, SecretValue, Stack } from 'aws-cdk-lib';
import { describe, expect, it } from 'vitest';
import { Keelson, KeelsonCluster } from '../../../index.ts';
import { invocation, isAllowed } from '../../support/aws/iam.ts';
import { PRIVATE_OPTIONS, synthesize, Template } from '../../support/aws/template.ts';

const role = ['etcd', 'controlplane', 'worker'];
const node = { address: '192.0.2.1', user: 'ops', role };
const ssh_key = { ssm: '/keelson/key' };

describe('a KeelsonCluster in a template', () => {
  const template = new Template(
    synthesize(PRIVATE_OPTIONS, (stack) => {
      const keelson = stack.node.findChild('Keelson');
      const address = new CfnParameter(stack, 'Address').valueAsString;
      const spec = { ssh_key, nodes: [{ ...node, address, port: 2222 }] };
      new KeelsonCluster(stack, 'Kept', { keelson, name: 'kept', spec });
      const fleeting = { removalPolicy: RemovalPolicy.DESTROY, timeout: Duration.minutes(10) };
      new KeelsonCluster(stack, 'Fleeting', { keelson, name: 'fleeting', spec, ...fleeting });
    }),
  );

  it('is retained unless told otherwise, and keeps the types in its spec', () => {
    const [kept, fleeting] = template.all('Custom::KeelsonCluster');

    expect([kept.DeletionPolicy, fleeting.DeletionPolicy]).toEqual(['Retain', 'Delete']);
    expect(JSON.parse(kept.Properties.Spec)).toEqual({
      ssh_key,
      nodes: [{ ...node, address: 'Address', port: 2222 }],
    });
  });

  it('waits for three hours through a chain of resources', () => {
    const chain = [
      template.all('Custom::KeelsonCluster')[0],
      ...template.all('Custom::KeelsonClusterWait').filter(({ Properties }) => Properties.Name === 'kept'),
    ];

    expect(chain.slice(1).map(({ Properties }) => [Properties.ExecutionId, Properties.IsLast])).toEqual(
      [false, false, true].map((isLast, at) => [`${chain[at].id}.ExecutionId`, isLast]),
    );
  });

  it("calls a private API from inside the VPC, with an operator's rights and no more", async () => {
    const may = (method, path) =>
      isAllowed(template, template.statementsOf('cluster-resource'), {
        ...invocation(template.api(), method, path),
        context: { 'aws:SourceVpce': template.only('AWS::EC2::VPCEndpoint').ref },
      });

    expect(template.functions().get('cluster-resource').VpcConfig).toEqual(
      template.functions().get('inspect').VpcConfig,
    );
    expect([
      await may('PUT', '/v1/clusters/kept'),
      await may('POST', '/v1/clusters/kept/kubeconfig'),
    ]).toEqual([true, false]);
  });
});

describe('synthesis', () => {
  const stack = new Stack(new App(), 'Shop');
  const keelson = new Keelson(stack, 'Keelson');
  const token = new CfnParameter(stack, 'Value').valueAsString;
  let count = 0;
  const make = (spec, props = {}) =>
    new KeelsonCluster(stack, `C${count++}`, {
      keelson,
      name: 'shop',
      spec: { ssh_key, nodes: [node], ...spec },
      ...props,
    });
  const registry = (password) => ({
    private_registries: [{ url: 'registry.example.com', user: 'ops', password }],
  });

  it('takes tokens wherever no secret goes', () => {
    const nodes = [node, node, node].map((each) => ({ ...each, address: token, user: token }));

    expect(
      make({ nodes, kubernetes_version: token, ssh_key: { ssm: `/keys/${token}` } }).clusterName,
    ).toContain('Token');
    expect(make(registry({ secrets_manager: 'registry' }))).toBeDefined();
  });

  it.for([
    ['a misspelt field', { nodes: [{ ...node, address: token, rol: role }] }, 'nodes[0].rol: Unknown field'],
    ['no etcd', { nodes: [{ ...node, address: token, role: ['worker'] }] }, 'etcd'],
    ['a literal password', registry('hunter2'), 'private_registries[0].password: A secret must not'],
    ['a literal key', { ssh_key: 'hunter2' }, 'ssh_key: A secret must not'],
    [
      'a key that CloudFormation would resolve',
      { ssh_key: SecretValue.secretsManager('key').unsafeUnwrap() },
      'ssh_key: A secret must not',
    ],
    ['a secret in a flag', { services: { kubelet: { extra_env: ['TOKEN=hunter2'] } } }, 'A secret must not'],
    ['a variable', { ssh_key: { env: 'KEY' } }, 'ssh_key: '],
    ['a path', { ssh_key: undefined, ssh_key_path: '~/.ssh/id' }, 'reads no files'],
    ['a restore', { restore: { restore: true } }, 'restore: A resource does not take this'],
    ['another name', { cluster_name: 'store' }, 'cluster_name: It must be "shop"'],
  ])('refuses %s', ([, spec, message]) => {
    expect(() => make(spec)).toThrow(message);
    expect(() => make(spec)).not.toThrow('hunter2');
  });

  it('refuses to adopt what it may destroy', () => {
    expect(() => make({}, { adopt: true, removalPolicy: RemovalPolicy.DESTROY })).toThrow(
      'Adopt the cluster first',
    );
  });
});
