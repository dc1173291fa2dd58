import { isDeepStrictEqual } from 'node:util';
import type { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import {
  DeleteCommand,
  DynamoDBDocumentClient,
  GetCommand,
  PutCommand,
  paginateScan,
  QueryCommand,
  UpdateCommand,
} from '@aws-sdk/lib-dynamodb';
import type { Page } from '../contract/requests.ts';
import type { StoredForm } from '../format/forms.ts';
import type { Fields } from '../format/migration.ts';
import { FORMAT_VERSION, migrateItem } from '../format/migrations.ts';

export interface Key {
  pk: string;
  sk: string;
}

/** Attribute names are written `#name`, and need no declaration. */
export interface Condition {
  expression: string;
  values?: Record<string, unknown>;
}

export interface Query {
  pk: string;
  prefix?: string;
  /** Start after this sort key, less the prefix. */
  after?: string;
  limit?: number;
  newestFirst?: boolean;
}

export const ABSENT: Condition = { expression: 'attribute_not_exists(#pk)' };
const PRESENT: Condition = { expression: 'attribute_exists(#pk)' };

function inFormat(format: unknown, { expression, values }: Condition): Condition {
  return { expression: `(${expression}) AND #format = :format`, values: { ...values, ':format': format } };
}

/** What a condition names may mean something else in a newer format. */
function unlessNewer(condition?: Condition): Condition | undefined {
  if (!condition || condition === ABSENT) return condition;
  return {
    expression: `(${condition.expression}) AND (attribute_not_exists(#pk) OR #format <= :format)`,
    values: { ...condition.values, ':format': FORMAT_VERSION },
  };
}

function bindings(
  expressions: string,
  values: Record<string, unknown> = {},
): {
  ExpressionAttributeNames?: Record<string, string>;
  ExpressionAttributeValues?: Record<string, unknown>;
} {
  const names = expressions.match(/#\w+/g) ?? [];
  return {
    ExpressionAttributeNames: names.length
      ? Object.fromEntries(names.map((n) => [n, n.slice(1)]))
      : undefined,
    ExpressionAttributeValues: Object.keys(values).length ? values : undefined,
  };
}

function guard(condition?: Condition): ReturnType<typeof bindings> & { ConditionExpression?: string } {
  if (!condition) return {};
  return { ConditionExpression: condition.expression, ...bindings(condition.expression, condition.values) };
}

async function conditionHeld(write: Promise<unknown>): Promise<boolean> {
  try {
    await write;
    return true;
  } catch (error) {
    if (error instanceof Error && error.name === 'ConditionalCheckFailedException') return false;
    throw error;
  }
}

/** The one DynamoDB table. Reads are consistent, migrated and parsed; a write says whether its condition held. */
export class Table {
  private readonly client: DynamoDBDocumentClient;

  constructor(
    client: DynamoDBClient,
    private readonly name: string,
  ) {
    this.client = DynamoDBDocumentClient.from(client, { marshallOptions: { removeUndefinedValues: true } });
  }

  async get<Item>(key: Key, form: StoredForm<Item>): Promise<Item | undefined> {
    const item = await this.getAsStored(key);
    return item && form.shape.parse(migrateItem(item));
  }

  put(key: Key, item: object, condition?: Condition): Promise<boolean> {
    const Item = { ...item, ...key, format: FORMAT_VERSION };
    return conditionHeld(
      this.client.send(new PutCommand({ TableName: this.name, Item, ...guard(unlessNewer(condition)) })),
    );
  }

  /**
   * Sets each attribute of `changes`, and removes those that are undefined. An item in an older format is migrated
   * first, so that neither the changes nor the condition meet attributes of another format.
   */
  async update(key: Key, changes: object, condition: Condition): Promise<boolean> {
    const attempt = (): Promise<boolean> => this.change(key, changes, inFormat(FORMAT_VERSION, condition));
    if (await attempt()) return true;
    const item = await this.getAsStored(key);
    if (!item) return false;
    if (item.format !== FORMAT_VERSION) await this.migrate(key, item);
    // Also if it needed nothing: another writer may have migrated it since the first attempt.
    return attempt();
  }

  delete(key: Key, condition?: Condition): Promise<boolean> {
    return conditionHeld(
      this.client.send(
        new DeleteCommand({ TableName: this.name, Key: key, ...guard(unlessNewer(condition)) }),
      ),
    );
  }

  async page<Item>(query: Query, form: StoredForm<Item>): Promise<Page<Item>> {
    const { pk, prefix = '', after, limit, newestFirst } = query;
    const { Items = [], LastEvaluatedKey } = await this.client.send(
      new QueryCommand({
        TableName: this.name,
        ConsistentRead: true,
        KeyConditionExpression: prefix ? 'pk = :pk AND begins_with(sk, :prefix)' : 'pk = :pk',
        ExpressionAttributeValues: { ':pk': pk, ...(prefix ? { ':prefix': prefix } : {}) },
        ExclusiveStartKey: after ? { pk, sk: prefix + after } : undefined,
        Limit: limit,
        ScanIndexForward: !newestFirst,
      }),
    );
    return {
      items: Items.map((item) => form.shape.parse(migrateItem(item))),
      next: LastEvaluatedKey && String(LastEvaluatedKey.sk).slice(prefix.length),
    };
  }

  async all<Item>(query: Omit<Query, 'after' | 'limit'>, form: StoredForm<Item>): Promise<Item[]> {
    const items: Item[] = [];
    let after: string | undefined;
    do {
      const page: Page<Item> = await this.page({ ...query, after }, form);
      items.push(...page.items);
      after = page.next;
    } while (after !== undefined);
    return items;
  }

  /** Every item, whatever its form. */
  async *scan(): AsyncGenerator<Fields> {
    const pages = paginateScan({ client: this.client }, { TableName: this.name, ConsistentRead: true });
    for await (const { Items = [] } of pages) for (const item of Items) yield migrateItem(item);
  }

  private async getAsStored(key: Key): Promise<Fields | undefined> {
    const command = new GetCommand({ TableName: this.name, Key: key, ConsistentRead: true });
    return (await this.client.send(command)).Item;
  }

  /** Writes only what the migration changes, and nothing if another writer has done it meanwhile. */
  private async migrate(key: Key, item: Fields): Promise<void> {
    const migrated = migrateItem(item);
    const changes = Object.keys({ ...item, ...migrated })
      .filter((name) => !isDeepStrictEqual(item[name], migrated[name]))
      .map((name) => [name, migrated[name]]);
    await this.change(key, Object.fromEntries(changes), inFormat(item.format, PRESENT));
  }

  private change(key: Key, changes: object, condition: Condition): Promise<boolean> {
    const entries = Object.entries(changes);
    const set = entries.filter(([, value]) => value !== undefined);
    const removed = entries.filter(([, value]) => value === undefined);
    const update = [
      set.length ? `SET ${set.map(([name]) => `#${name} = :new_${name}`).join(', ')}` : '',
      removed.length ? `REMOVE ${removed.map(([name]) => `#${name}`).join(', ')}` : '',
    ].join(' ');
    const values = {
      ...condition.values,
      ...Object.fromEntries(set.map(([name, v]) => [`:new_${name}`, v])),
    };
    const command = new UpdateCommand({
      TableName: this.name,
      Key: key,
      UpdateExpression: update.trim(),
      ConditionExpression: condition.expression,
      ...bindings(`${update} ${condition.expression}`, values),
    });
    return conditionHeld(this.client.send(command));
  }
}
