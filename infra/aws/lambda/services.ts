import { Logger } from '@aws-lambda-powertools/logger';
import { APIGatewayClient } from '@aws-sdk/client-api-gateway';
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { EventBridgeClient } from '@aws-sdk/client-eventbridge';
import { KMSClient } from '@aws-sdk/client-kms';
import { S3Client } from '@aws-sdk/client-s3';
import { SFNClient } from '@aws-sdk/client-sfn';
import type { Context } from 'aws-lambda';
import type { Services } from '../../../functions/runtime/services.ts';
import { Table } from '../../../shared/store/table.ts';
import { Workflows } from '../../../shared/store/workflows.ts';
import { agentGateway } from './agent-gateway.ts';
import { consoleUrlOf } from './console-url.ts';
import { settingsSchema } from './environment.ts';
import { gatewayRelay } from './relay.ts';
import { bucketBlobs, kmsDataKeys } from './storage.ts';
import { telemetry } from './telemetry.ts';

/** The SDK waits for ever by default, so a subnet with no route to AWS would show only as a time-out. */
export const CLIENT_CONFIG = {
  maxAttempts: 5,
  requestHandler: { connectionTimeout: 5_000, requestTimeout: 20_000, throwOnRequestTimeout: true },
};

/** Makes the clients once for a Lambda instance, and returns the services for each of its calls. */
export function openServices(functionName: string): (context: Context) => Services {
  const settings = settingsSchema.parse(process.env);
  const logger = new Logger({ serviceName: functionName });
  const table = new Table(new DynamoDBClient(CLIENT_CONFIG), settings.KEELSON_TABLE);
  const services: Services = {
    table,
    relay: settings.KEELSON_RELAY ? gatewayRelay(settings.KEELSON_RELAY, table, CLIENT_CONFIG) : undefined,
    dataKeys: kmsDataKeys(new KMSClient(CLIENT_CONFIG), settings.KEELSON_KEY),
    blobs: bucketBlobs(new S3Client(CLIENT_CONFIG), settings.KEELSON_BUCKET),
    workflows: new Workflows(new SFNClient(CLIENT_CONFIG), settings.KEELSON_MACHINE_ARN_PREFIX, consoleUrlOf),
    gateway: agentGateway(new APIGatewayClient(CLIENT_CONFIG), settings),
    // DynamoDB and S3 acknowledge a write only once it is durable.
    flush: async () => {},
    ...telemetry(logger, new EventBridgeClient(CLIENT_CONFIG), settings.KEELSON_DEPLOYMENT),
  };
  return (context) => {
    logger.addContext(context);
    return services;
  };
}
