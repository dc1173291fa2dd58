import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/** A webhook's other end. `answer` gives a status for each request, or undefined to leave it unanswered. */
export async function receiver(answer = (_message, _count): number | undefined => 204) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const message = await json(request);
    requests.push({ message, path: request.url, headers: request.headers });
    const status = answer(message, requests.length);
    if (status) response.writeHead(status, { location: '/elsewhere' }).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return {
    requests,
    url: `http://ops:s3cret%20word@127.0.0.1:${server.address().port}/hooks/s3cret-path?key=s3cret`,
  };
}
