import { App, type AppProps, CfnOutput, Fn, Stack } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import { Topic } from 'aws-cdk-lib/aws-sns';
import type { HostNetwork } from './functions.ts';
import { Keelson } from './keelson.ts';
import { readOptions, type StackOptions } from './options.ts';

/** The VPC's own range is not known without a look-up, and callers also come over a VPN or a peering. */
const PRIVATE_RANGES = ['10.0.0.0/8', '172.16.0.0/12', '192.168.0.0/16', '100.64.0.0/10'];

/** From ids alone, so that synthesis needs no credentials. */
function networkOf(stack: Stack, { vpc, subnets, securityGroups }: StackOptions): HostNetwork | undefined {
  if (!vpc || !subnets) return undefined;
  // Nothing here reads a route table, and CDK warns unless one is named.
  const subnetOf = (subnetId: string): ec2.ISubnet =>
    ec2.Subnet.fromSubnetAttributes(stack, subnetId, { subnetId, routeTableId: 'unused' });
  return {
    vpc: ec2.Vpc.fromVpcAttributes(stack, 'Vpc', { vpcId: vpc, availabilityZones: ['unused'] }),
    subnets: { subnets: subnets.map(subnetOf) },
    securityGroups: securityGroups?.map((id) => ec2.SecurityGroup.fromSecurityGroupId(stack, id, id)),
  };
}

function existingEndpoint(stack: Stack, id: string, vpcEndpointId: string): ec2.IInterfaceVpcEndpoint {
  return ec2.InterfaceVpcEndpoint.fromInterfaceVpcEndpointAttributes(stack, id, { vpcEndpointId, port: 443 });
}

function endpointOf(
  stack: Stack,
  { privateApi, apiEndpoint }: StackOptions,
  network?: HostNetwork,
): ec2.IInterfaceVpcEndpoint | undefined {
  if (apiEndpoint) return existingEndpoint(stack, 'ApiEndpoint', apiEndpoint);
  if (!privateApi || !network) return undefined;
  const endpoint = new ec2.InterfaceVpcEndpoint(stack, 'ApiEndpoint', {
    vpc: network.vpc,
    subnets: network.subnets,
    service: ec2.InterfaceVpcEndpointAwsService.APIGATEWAY,
    // With private DNS, nothing in the VPC could call a public API Gateway API any more.
    privateDnsEnabled: false,
    open: false,
  });
  for (const range of PRIVATE_RANGES) endpoint.connections.allowDefaultPortFrom(ec2.Peer.ipv4(range));
  return endpoint;
}

/** The stack of both `npx cdk deploy` and `keelson deploy`. Its options are the app's context. */
export function createStack(props: AppProps = {}): Stack {
  const app = new App({ analyticsReporting: false, ...props });
  const options = readOptions((key) => app.node.tryGetContext(key));
  const stack = new Stack(app, options.stackName, {
    description: 'Keelson: builds Kubernetes clusters over SSH and keeps them healthy',
    // Indentation would count towards CloudFormation's limit of a megabyte.
    suppressTemplateIndentation: true,
  });
  const network = networkOf(stack, options);
  const keelson = new Keelson(stack, 'Keelson', {
    network,
    api: { endpoint: endpointOf(stack, options, network), setAccountLogRole: !options.keepAccountLogRole },
    agents: {
      public: options.publicAgentApi || undefined,
      endpoints:
        options.agentEndpoints &&
        [...new Set(options.agentEndpoints)].map((id) => existingEndpoint(stack, id, id)),
    },
    alarmTopic: options.alarmTopic ? Topic.fromTopicArn(stack, 'AlarmTopic', options.alarmTopic) : undefined,
  });

  const { agents, policies, securityGroups } = keelson;
  const groupIds = securityGroups.map((group) => group.securityGroupId);
  const outputs = {
    Url: keelson.url,
    GrantsUrl: keelson.grantsUrl,
    AgentUrl: agents.url,
    PrivateAgentUrl: agents.privateUrl,
    ViewerPolicy: policies.viewer.managedPolicyArn,
    OperatorPolicy: policies.operator.managedPolicyArn,
    KubeconfigReaderPolicy: policies.kubeconfigReader.managedPolicyArn,
    AdministratorPolicy: policies.administrator.managedPolicyArn,
    GranteePolicy: policies.grantee.managedPolicyArn,
    ...(network && { StepSecurityGroups: Fn.join(',', groupIds) }),
  };
  for (const [name, value] of Object.entries(outputs)) new CfnOutput(stack, name, { value });
  return stack;
}
