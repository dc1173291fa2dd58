import { CloudFormationClient, DescribeStacksCommand } from '@aws-sdk/client-cloudformation';
import { loadConfig, NODE_REGION_CONFIG_FILE_OPTIONS, NODE_REGION_CONFIG_OPTIONS } from '@smithy/core/config';
import { messageOf } from '../../shared/base/errors.ts';
import { ProxiedAgent } from '../proxy.ts';

/** As CDK chooses it, which is not quite as the SDK does. */
export function deploymentRegion(): Promise<string> {
  const options = {
    ...NODE_REGION_CONFIG_OPTIONS,
    environmentVariableSelector: (env: NodeJS.ProcessEnv) =>
      env.AWS_REGION || env.AWS_DEFAULT_REGION || undefined,
    default: 'us-east-1',
  };
  return loadConfig(options, NODE_REGION_CONFIG_FILE_OPTIONS)();
}

/** Empty if there is no such stack. */
export async function stackOutputs(
  region: string,
  StackName: string,
): Promise<Record<string, string | undefined>> {
  const client = new CloudFormationClient({ region, requestHandler: { httpsAgent: new ProxiedAgent() } });
  try {
    const { Stacks: [stack] = [] } = await client.send(new DescribeStacksCommand({ StackName }));
    return Object.fromEntries(
      (stack?.Outputs ?? []).map(({ OutputKey, OutputValue }) => [OutputKey, OutputValue]),
    );
  } catch (error) {
    // CloudFormation has no code of its own for a missing stack.
    if (error instanceof Error && error.name === 'ValidationError' && /does not exist/.test(error.message))
      return {};
    throw new Error(
      `The options of the stack ${StackName} could not be read, so nothing was deployed: ${messageOf(error)}\n  Next: Use AWS credentials that allow cloudformation:DescribeStacks.`,
    );
  }
}
