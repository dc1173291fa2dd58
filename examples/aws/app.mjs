// EC2 instances, Keelson, and a cluster on them, in one stack:
//   npx cdk deploy --app 'node app.mjs' --parameters Image=ami-...
import { App, CfnOutput, CfnParameter, Stack } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import { Keelson, KeelsonCluster } from 'keelson';

// With indentation, Keelson alone takes most of the megabyte that a template may have.
const stack = new Stack(new App(), 'Shop', {
  terminationProtection: true,
  suppressTemplateIndentation: true,
});

// Not "the latest": a newer image would replace every instance at once.
const image = new CfnParameter(stack, 'Image', {
  type: 'AWS::EC2::Image::Id',
  description: 'Debian for amd64',
});
const machineImage = {
  getImage: () => ({
    imageId: image.valueAsString,
    osType: ec2.OperatingSystemType.LINUX,
    userData: ec2.UserData.forLinux(),
  }),
};

const vpc = new ec2.Vpc(stack, 'Vpc', { maxAzs: 1, ipAddresses: ec2.IpAddresses.cidr('10.0.0.0/16') });
const securityGroup = new ec2.SecurityGroup(stack, 'Hosts', { vpc });
securityGroup.connections.allowInternally(ec2.Port.allTraffic());

// EC2 keeps the private key in Parameter Store, so it is in no template.
const keyPair = new ec2.KeyPair(stack, 'Key', { type: ec2.KeyPairType.ED25519 });
const sshKey = `/ec2/keypair/${keyPair.keyPairId}`;

const keelson = new Keelson(stack, 'Keelson', { network: { vpc }, secrets: [`ssm:${sshKey}`] });
for (const steps of keelson.securityGroups) securityGroup.addIngressRule(steps, ec2.Port.SSH);

function node(name, role) {
  const instance = new ec2.Instance(stack, name, {
    vpc,
    securityGroup,
    keyPair,
    machineImage,
    instanceType: new ec2.InstanceType('t3.medium'),
    blockDevices: [{ deviceName: '/dev/xvda', volume: ec2.BlockDeviceVolume.ebs(30, { encrypted: true }) }],
    httpTokens: ec2.HttpTokens.REQUIRED,
  });
  return { address: instance.instancePrivateIp, hostname_override: name, user: 'admin', role };
}

const cluster = new KeelsonCluster(stack, 'Cluster', {
  keelson,
  name: 'shop',
  spec: {
    ssh_key: { ssm: sshKey },
    nodes: [
      ...['c1', 'c2', 'c3'].map((name) => node(name, ['etcd', 'controlplane'])),
      ...['w1', 'w2'].map((name) => node(name, ['worker'])),
    ],
  },
});
// No address in the spec refers to the rule that lets Keelson in, or to the way out.
cluster.node.addDependency(securityGroup, vpc);

new CfnOutput(stack, 'Url', { value: keelson.url });
new CfnOutput(stack, 'OperatorPolicy', { value: keelson.policies.operator.managedPolicyArn });
new CfnOutput(stack, 'KubeconfigReaderPolicy', { value: keelson.policies.kubeconfigReader.managedPolicyArn });
