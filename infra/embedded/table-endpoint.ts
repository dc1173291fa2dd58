// dynalite's operations, on the home's records. Its own server knows only LevelDB, and dies of a write that fails.
import { createServer, type Server } from 'node:http';
import { Readable } from 'node:stream';
import { json } from 'node:stream/consumers';
import deleteItem from 'dynalite/actions/deleteItem.js';
import getItem from 'dynalite/actions/getItem.js';
import putItem from 'dynalite/actions/putItem.js';
import query from 'dynalite/actions/query.js';
import scan from 'dynalite/actions/scan.js';
import updateItem from 'dynalite/actions/updateItem.js';
import deleteItemRules from 'dynalite/validations/deleteItem.js';
import getItemRules from 'dynalite/validations/getItem.js';
import validations from 'dynalite/validations/index.js';
import putItemRules from 'dynalite/validations/putItem.js';
import queryRules from 'dynalite/validations/query.js';
import scanRules from 'dynalite/validations/scan.js';
import updateItemRules from 'dynalite/validations/updateItem.js';
import { messageOf } from '../../shared/base/errors.ts';
import { HOME_FAULT } from './sockets.ts';
import { expiryOf, type Item, itemPartitions, splitKey } from './storage/items.ts';
import type { Records } from './storage/records.ts';

export const TABLE_NAME = 'keelson';

const TABLE = {
  TableName: TABLE_NAME,
  TableStatus: 'ACTIVE',
  AttributeDefinitions: ['pk', 'sk'].map((AttributeName) => ({ AttributeName, AttributeType: 'S' })),
  KeySchema: [
    { AttributeName: 'pk', KeyType: 'HASH' },
    { AttributeName: 'sk', KeyType: 'RANGE' },
  ],
};
const MAX_ITEM_BYTES = 400 * 1024;

const OPERATIONS = new Map([
  ['GetItem', { act: getItem, rules: getItemRules, writes: false }],
  ['Query', { act: query, rules: queryRules, writes: false }],
  ['Scan', { act: scan, rules: scanRules, writes: false }],
  ['PutItem', { act: putItem, rules: putItemRules, writes: true }],
  ['UpdateItem', { act: updateItem, rules: updateItemRules, writes: true }],
  ['DeleteItem', { act: deleteItem, rules: deleteItemRules, writes: true }],
]);

type Callback = (error: unknown, value?: unknown) => void;

interface Range {
  gt?: string;
  gte?: string;
  lt?: string;
  lte?: string;
  reverse?: boolean;
}

function* itemsIn(records: Records, { gt, gte, lt, lte, reverse }: Range): Generator<unknown> {
  const [lowest, highest] = [gte ?? gt ?? '', lte ?? lt ?? '~'];
  const [first] = splitKey(lowest);
  const inOrder = (texts: string[]): string[] => (reverse ? texts.sort().reverse() : texts.sort());
  const partitions =
    first && highest.startsWith(first) ? [first] : itemPartitions(records).filter((each) => each >= first);
  for (const partition of inOrder(partitions)) {
    for (const key of inOrder(records.keys(partition))) {
      const whole = partition + key;
      if (whole < lowest || whole > highest || whole === gt || whole === lt) continue;
      // It may have been deleted since the keys were listed.
      const item = records.get(partition, key);
      if (item) yield item;
    }
  }
}

function answer(callback: Callback, act: () => unknown): void {
  let value: unknown;
  try {
    value = act();
  } catch (error) {
    callback(error);
    return;
  }
  callback(null, value);
}

/** What dynalite's operations ask of a store. */
function storeOver(records: Records): object {
  const items = {
    // A write reads, decides and appends without ever waiting, so no other can come between.
    lock: (_key: string, use: (release: (callback: Callback) => Callback) => void) =>
      use((callback) => callback),
    get: (key: string, callback: Callback) => answer(callback, () => records.get(...splitKey(key))),
    put: (key: string, item: Item, callback: Callback) =>
      answer(callback, () => records.put(...splitKey(key), item, expiryOf(item))),
    del: (key: string, callback: Callback) => answer(callback, () => records.delete(...splitKey(key))),
    createValueStream: (range: Range) => Readable.from(itemsIn(records, range)),
  };
  return {
    options: { maxItemSize: MAX_ITEM_BYTES },
    getTable: (_name: string, callback: Callback) => callback(null, TABLE),
    getItemDb: () => items,
  };
}

function failureOf(error: unknown): object {
  const { body } = error as { body?: object };
  return body ?? { __type: HOME_FAULT, message: messageOf(error) };
}

export function createTableEndpoint(records: Records, explain: (error: unknown) => unknown): Server {
  const store = storeOver(records);
  const perform = async (name: string, input: unknown): Promise<unknown> => {
    const operation = OPERATIONS.get(name);
    if (!operation) throw new Error(`An embedded home has no operation ${name}.`);
    const { act, rules, writes } = operation;
    const data = validations.checkTypes(input, rules.types);
    validations.checkValidations(data, rules.types, rules.custom, store);
    const output = await new Promise((resolve, reject) =>
      act(store, data, (error, value) => (error ? reject(error) : resolve(value))),
    );
    // Progress events are many, and nothing acts on them. They are synced with the step's end.
    if (writes && !(data as { Item?: Item }).Item?.pk?.S?.startsWith('PROGRESS#')) await records.sync();
    return output;
  };
  return createServer(async (request, response) => {
    const name = String(request.headers['x-amz-target']).split('.').at(-1) ?? '';
    const [status, body] = await json(request)
      .then((input) => perform(name, input))
      .then(
        (output) => [200, output] as const,
        (error: unknown) => [400, failureOf(explain(error))] as const,
      );
    response.statusCode = status;
    response.setHeader('content-type', 'application/x-amz-json-1.0').end(JSON.stringify(body));
  });
}
