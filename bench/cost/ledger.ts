// Gives a home the gateway and the telemetry of AWS, and counts what AWS would bill for.
import { randomUUID } from 'node:crypto';
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import type { Socket } from 'node:net';
import { Logger } from '@aws-lambda-powertools/logger';
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import type { EventBridgeClient } from '@aws-sdk/client-eventbridge';
import type { Context } from 'aws-lambda';
import { z } from 'zod';
import type { Services } from '../../functions/runtime/services.ts';
import { MEMORY_MEBIBYTES } from '../../infra/aws/lambda/environment.ts';
import { telemetry } from '../../infra/aws/lambda/telemetry.ts';
import { TABLE_NAME } from '../../infra/embedded/database.ts';
import type { Event } from '../../infra/embedded/interpreter/history.ts';
import { localClientConfig } from '../../infra/embedded/sockets.ts';
import { Table } from '../../shared/store/table.ts';
import { STEP_HANDLERS } from '../../workflows/workflows.ts';
import type { BenchHome } from '../simulation/home.ts';
import { type Counts, countsFrom, type Item } from './prices.ts';

/** What AWS itself logs cannot be counted here. These are estimates, of Lambda's two lines and of an access log's one. */
const INVOCATION_LOG_BYTES = 650;
const ACCESS_LOG_BYTES = 300;
/** CloudWatch adds this to each line. */
const LINE_BYTES = 26;
const NEW_SOCKET = 'net.client.socket';

const consumedSchema = z.object({ ConsumedCapacity: z.object({ CapacityUnits: z.number() }) });

function lambdaContext(functionName: string): Context {
  return {
    functionName,
    invokedFunctionArn: `arn:aws:lambda:us-east-1:111122223333:function:${functionName}`,
    memoryLimitInMB: String(MEMORY_MEBIBYTES),
    awsRequestId: randomUUID(),
  } as Context;
}

export class Ledger {
  /** Lines in CloudWatch's embedded format. A metric is billed for the hours in which it has one. */
  metricLines = 0;
  /** Of all invocations, with the table's work. Unlike their duration, it hardly depends on what else the machine does. */
  cpuSeconds = 0;
  private counts = countsFrom(() => 0);
  private sockets: Socket[] = [];
  private queue: Promise<unknown> = Promise.resolve();
  private readonly client: DynamoDBClient;
  private readonly originals: { services: Services; steps: typeof STEP_HANDLERS };

  constructor(private readonly home: BenchHome) {
    const { services } = home.runtime;
    const { dataKeys, blobs } = services;
    this.originals = { services: { ...services }, steps: { ...STEP_HANDLERS } };
    this.client = this.countingClient();
    Object.assign(services, {
      table: new Table(this.client, TABLE_NAME),
      dataKeys: this.counting('kmsCalls', dataKeys),
      blobs: this.counting('blobRequests', blobs),
      ...this.countingTelemetry(),
    });
    for (const [step, handler] of Object.entries(STEP_HANDLERS))
      STEP_HANDLERS[step] = (event) => this.invoke(() => handler(event, services));
    subscribe(NEW_SOCKET, this.noteSocket);
  }

  /** One at a time, since on Lambda no call waits for the processor of another. */
  invoke<Result>(handler: () => Promise<Result>): Promise<Result> {
    const result = this.queue.then(async () => {
      const [startedAt, cpuAtStart] = [performance.now(), process.cpuUsage()];
      try {
        return await handler();
      } finally {
        const { user, system } = process.cpuUsage(cpuAtStart);
        this.cpuSeconds += (user + system) / 1e6;
        this.counts.invocations++;
        this.counts.logBytes += INVOCATION_LOG_BYTES;
        this.counts.gbSeconds +=
          (Math.ceil(performance.now() - startedAt) / 1000) * (MEMORY_MEBIBYTES / 1024);
      }
    });
    this.queue = Promise.allSettled([result]);
    return result;
  }

  request<Result>(handler: () => Promise<Result>): Promise<Result> {
    this.counts.apiRequests++;
    this.counts.logBytes += ACCESS_LOG_BYTES;
    return this.invoke(handler);
  }

  /** The start and the end are billed as states are, and so is each retry. */
  addExecution(history: readonly Event[]): void {
    const countOf = (ending: string): number => history.filter(({ type }) => type.endsWith(ending)).length;
    this.counts.transitions +=
      2 + countOf('StateEntered') + countOf('Scheduled') - countOf('TaskStateEntered');
  }

  /** What `work` used, and nothing from before it. */
  async during(work: () => Promise<void>): Promise<Counts> {
    this.counts = countsFrom(() => 0);
    this.sockets = [];
    await work();
    return { ...this.counts, sentBytes: this.sockets.reduce((sum, socket) => sum + socket.bytesWritten, 0) };
  }

  close(): void {
    unsubscribe(NEW_SOCKET, this.noteSocket);
    Object.assign(STEP_HANDLERS, this.originals.steps);
    Object.assign(this.home.runtime.services, this.originals.services);
    this.client.destroy();
  }

  /** Those of the table and the interpreter have a path and no address. */
  private readonly noteSocket = (message: unknown): void => {
    const { socket } = message as { socket: Socket };
    socket.once('connect', () => socket.remoteAddress && this.sockets.push(socket));
  };

  private counting<Api extends object>(item: Item, api: Api): Api {
    return new Proxy(api, {
      get: (target, method) => {
        this.counts[item]++;
        return Reflect.get(target, method);
      },
    });
  }

  /** dynalite works out the units from the items' sizes, by DynamoDB's rules. */
  private countingClient(): DynamoDBClient {
    const client = new DynamoDBClient(localClientConfig(this.home.paths.tableSocket));
    client.middlewareStack.add(
      (next, { commandName = '' }) =>
        async (args) => {
          const item = /^(Get|Query)/.test(commandName) ? 'readUnits' : 'writeUnits';
          // A request that finds nothing, or whose condition fails, still costs a unit.
          this.counts[item]++;
          const result = await next({ ...args, input: { ...args.input, ReturnConsumedCapacity: 'TOTAL' } });
          this.counts[item] += Math.max(
            consumedSchema.parse(result.output).ConsumedCapacity.CapacityUnits - 1,
            0,
          );
          return result;
        },
      { step: 'initialize' },
    );
    return client;
  }

  private countingTelemetry(): Pick<Services, 'log' | 'publish' | 'notify'> {
    const logger = new Logger({ serviceName: 'check-clusters' });
    logger.addContext(lambdaContext('Keelson-check-clusters'));
    const bus = this.counting('events', { send: async () => ({}) }) as unknown as EventBridgeClient;
    const { log, publish, notify } = telemetry(logger, bus, 'Keelson');
    return {
      log: (message, fields) => this.capturing(() => log(message, fields)),
      publish: (event) => this.capturing(() => publish(event)),
      notify,
    };
  }

  /** Powertools writes to the process's own streams, before it first waits. */
  private capturing<Result>(work: () => Result): Result {
    const { write } = process.stdout;
    process.stdout.write = (line) => {
      this.counts.logBytes += Buffer.byteLength(line) + LINE_BYTES;
      if (String(line).includes('"_aws"')) this.metricLines++;
      return true;
    };
    try {
      return work();
    } finally {
      process.stdout.write = write;
    }
  }
}
