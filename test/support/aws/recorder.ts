import { createServer, type IncomingMessage, type Server, request as send } from 'node:http';
import { buffer } from 'node:stream/consumers';
import type { Access, Call } from './iam.ts';
import { MOTO_REGION } from './moto.ts';
import { arn } from './template.ts';

const S3_ACTIONS: Record<string, string | undefined> = {
  GET: 'GetObject',
  PUT: 'PutObject',
  DELETE: 'DeleteObject',
};

export interface PublishedEvent {
  Source: string;
  DetailType: string;
  Detail: string;
}

/** An unknown call gets an action that no role allows, so it cannot pass unchecked. */
function accessOf(service: string, request: IncomingMessage, body: Buffer): Access {
  const path = decodeURIComponent(request.url?.split('?')[0] ?? '');
  if (service === 's3') {
    if (request.url?.includes('list-type='))
      return { action: 's3:ListBucket', resource: `arn:aws:s3:::${path.split('/')[1]}` };
    return { action: `s3:${S3_ACTIONS[request.method ?? '']}`, resource: `arn:aws:s3:::${path.slice(1)}` };
  }
  if (service === 'apigateway')
    return { action: `apigateway:${request.method}`, resource: `arn:aws:apigateway:${MOTO_REGION}::${path}` };
  if (service === 'lambda')
    return { action: 'lambda:InvokeFunction', resource: arn(service, `function:${path.split('/')[3]}`) };
  if (service === 'cloudformation') {
    const form = new URLSearchParams(body.toString());
    return { action: `cloudformation:${form.get('Action')}`, resource: String(form.get('StackName')) };
  }
  const action = `${service}:${String(request.headers['x-amz-target']).split('.').at(-1)}`;
  const input = JSON.parse(body.toString() || '{}');
  switch (service) {
    case 'dynamodb': {
      const partition = (input.Key ?? input.Item)?.pk ?? input.ExpressionAttributeValues?.[':pk'];
      const context = { 'dynamodb:LeadingKeys': [String(partition?.S)] };
      return { action, resource: arn(service, `table/${input.TableName}`), context };
    }
    case 'kms': {
      const pairs = Object.entries<string>(input.EncryptionContext ?? {});
      const context = Object.fromEntries(
        pairs.map(([key, value]) => [`kms:EncryptionContext:${key}`, value]),
      );
      return { action, resource: input.KeyId, context };
    }
    case 'secretsmanager':
      return { action, resource: arn(service, `secret:${input.SecretId}-a1B2c3`) };
    case 'ssm':
      return { action, resource: arn(service, `parameter/${input.Name.replace(/^\//, '')}`) };
    case 'states':
      return { action, resource: input.stateMachineArn ?? input.executionArn };
    case 'events': {
      const context = { 'events:source': input.Entries.map(({ Source }: PublishedEvent) => Source) };
      return {
        action,
        resource: arn(service, `event-bus/${input.Entries[0].EventBusName ?? 'default'}`),
        context,
      };
    }
    default:
      return { action, resource: '*' };
  }
}

/** Passes the functions' AWS calls on, and notes each. A function's access key id is its name. */
export class Recorder {
  readonly events: PublishedEvent[] = [];
  readonly server: Server;
  /** Picks calls to refuse, as a policy might. */
  refuses?: (call: Call) => boolean;
  private readonly distinct = new Map<string, Call>();
  private tableQueue = Promise.resolve();

  constructor(endpoint: string) {
    this.server = createServer(async (request, response) => {
      const body = await buffer(request).catch(() => undefined);
      if (!body) return;
      const scope = /Credential=([^,]+)/.exec(request.headers.authorization ?? '')?.[1] ?? '';
      const [by = '', , , service = ''] = scope.split('/');
      const call = { by, ...accessOf(service, request, body) };
      this.distinct.set(JSON.stringify(call), call);
      if (call.action === 'events:PutEvents') this.events.push(...JSON.parse(body.toString()).Entries);

      if (this.refuses?.(call)) return void response.writeHead(403).end();

      const { expect: _, ...headers } = request.headers;
      const forward = (): Promise<void> =>
        new Promise((resolve) => {
          send(endpoint + request.url, { method: request.method, headers, agent: false }, (answer) => {
            answer.pipe(response.writeHead(answer.statusCode ?? 502, answer.headers));
            resolve();
          })
            .on('error', () => {
              response.destroy();
              resolve();
            })
            .end(body);
        });
      // moto's table takes no lock, so its conditional writes are atomic only one at a time.
      if (service === 'dynamodb') this.tableQueue = this.tableQueue.then(forward);
      else await forward();
    });
  }

  forget(): void {
    this.distinct.clear();
  }

  get calls(): Call[] {
    return [...this.distinct.values()];
  }
}
