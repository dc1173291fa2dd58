import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { Table } from '../../shared/store/table.ts';
import type { Home } from './home.ts';
import { listenOn, localClientConfig, rethrowHomeFaults } from './sockets.ts';
import { explained } from './storage/faults.ts';
import type { Records } from './storage/records.ts';
import { createTableEndpoint, TABLE_NAME } from './table-endpoint.ts';

export { TABLE_NAME };

export interface Database {
  table: Table;
  close(): Promise<void>;
}

/** What DynamoDB does on AWS. */
export async function openDatabase(home: Home, records: Records): Promise<Database> {
  const server = createTableEndpoint(records, (error) => explained(error, home.directory));
  await listenOn(server, home.tableSocket);
  const client = new DynamoDBClient(localClientConfig(home.tableSocket));
  client.middlewareStack.add(rethrowHomeFaults);
  return {
    table: new Table(client, TABLE_NAME),
    close: () => {
      client.destroy();
      return new Promise((resolve) => server.close(() => resolve()));
    },
  };
}
