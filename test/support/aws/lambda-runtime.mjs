// Stands in for Lambda's Node runtime. Usage: lambda-runtime.mjs BUNDLE EXPORT SOCKET
// Calls arrive over the IPC channel and AWS requests leave through SOCKET, so it may run in any network namespace.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';
import { pathToFileURL } from 'node:url';

const [bundle, exported, socket] = process.argv.slice(2);
process.on('disconnect', () => process.exit());

const relay = createServer((client) => pipeline(client, connect(socket), client, () => {}));
await once(relay.listen(0, '127.0.0.1'), 'listening');
process.env.AWS_ENDPOINT_URL = `http://127.0.0.1:${relay.address().port}`;

const handler = (await import(pathToFileURL(bundle)))[exported];
if (typeof handler !== 'function') throw new Error(`${bundle} exports no function named ${exported}.`);

process.on('message', async ({ id, event, remainingMs }) => {
  const context = {
    awsRequestId: id,
    functionName: process.env.AWS_LAMBDA_FUNCTION_NAME,
    getRemainingTimeInMillis: () => remainingMs,
  };
  try {
    process.send({ id, result: await handler(event, context) });
  } catch ({ name, message }) {
    process.send({ id, error: { name, message } });
  }
});
process.send({ id: 'loaded', result: process.version });
