import { CloudFormationClient, DescribeStacksCommand } from '@aws-sdk/client-cloudformation';
import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import type { Context } from 'aws-lambda';
import { z } from 'zod';
import { KeelsonClient } from '../../../shared/contract/client.ts';
import { answerCloudFormation } from '../../resource/cloudformation.ts';
import { awsTransport } from '../transport.ts';
import { CLIENT_CONFIG } from './services.ts';

/** For a request that meets a busy API just before the time is up, and for the answer. */
const RESERVE_MS = 5 * 60_000;

const { KEELSON_URL } = z.object({ KEELSON_URL: z.string() }).parse(process.env);
const client = new KeelsonClient(awsTransport(KEELSON_URL, { patienceMs: RESERVE_MS - 60_000 }));
const [cloudFormation, lambda] = [new CloudFormationClient(CLIENT_CONFIG), new LambdaClient(CLIENT_CONFIG)];

async function stackStatus(StackName: string): Promise<string> {
  const { Stacks = [] } = await cloudFormation.send(new DescribeStacksCommand({ StackName }));
  return z.string().parse(Stacks[0]?.StackStatus);
}

/** If this throws, Lambda delivers the event again. */
async function respond(url: string, body: string): Promise<void> {
  // The URL is signed for a request with no content type.
  const response = await fetch(url, { method: 'PUT', body: Buffer.from(body) });
  if (!response.ok) throw new Error(`CloudFormation refused the answer with HTTP ${response.status}.`);
}

export function handler(event: unknown, context: Context): Promise<void> {
  const handOn = async (next: object): Promise<void> => {
    const call = { FunctionName: context.functionName, Payload: JSON.stringify(next) };
    await lambda.send(new InvokeCommand({ ...call, InvocationType: 'Event' }));
  };
  const until = Date.now() + context.getRemainingTimeInMillis() - RESERVE_MS;
  return answerCloudFormation(event, { client, until, stackStatus, handOn, respond });
}
