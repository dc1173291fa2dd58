// Stands in for Lambda: a process that holds nothing but one call of a step, so that what it uses is that step's.

import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { SFNClient } from '@aws-sdk/client-sfn';
import { present, type Services } from '../../functions/runtime/services.ts';
import { TABLE_NAME } from '../../infra/embedded/database.ts';
import { blobDirectory, dataKeysOf } from '../../infra/embedded/files.ts';
import type { Home } from '../../infra/embedded/home.ts';
import { stateMachineArn } from '../../infra/embedded/interpreter/arns.ts';
import { localClientConfig } from '../../infra/embedded/sockets.ts';
import { readKey } from '../../infra/embedded/storage/key.ts';
import { Table } from '../../shared/store/table.ts';
import { Workflows } from '../../shared/store/workflows.ts';
import { STEP_HANDLERS } from '../../workflows/workflows.ts';
import { serveParent } from '../simulation/child.ts';
import { OPEN_GATEWAY } from '../simulation/gateway.ts';
import { Meter, type Usage } from './meter.ts';

export interface StepCommands {
  open(home: Home): Promise<void>;
  invoke(step: string, event: unknown): Promise<object>;
  /** Of each call since it was last asked. */
  takeUsage(): Promise<[string, Usage][]>;
}

let opened: { services: Services; meter: Meter } | undefined;
const calls: [string, Usage][] = [];

async function ignore(): Promise<void> {}

serveParent<StepCommands>({
  async open(home) {
    const services: Services = {
      table: new Table(new DynamoDBClient(localClientConfig(home.tableSocket)), TABLE_NAME),
      dataKeys: dataKeysOf(readKey(home.key)),
      blobs: blobDirectory(home.blobs),
      workflows: new Workflows(new SFNClient(localClientConfig(home.workflowSocket)), stateMachineArn('')),
      gateway: OPEN_GATEWAY,
      flush: ignore,
      publish: ignore,
      notify: ignore,
      log: ignore,
    };
    opened = { services, meter: new Meter(services) };
  },
  invoke(step, event) {
    const { services, meter } = present(opened, 'The home');
    meter.start();
    return present(STEP_HANDLERS[step], step)(event, services).finally(() =>
      calls.push([step, meter.stop()]),
    );
  },
  takeUsage: async () => calls.splice(0),
});
