import { once } from 'node:events';
import { rm } from 'node:fs/promises';
import { Agent, type Server } from 'node:http';
import { PermanentError } from '../../shared/base/errors.ts';

/** Only for the holder of the home's lock, who knows that an existing socket is stale. */
export async function listenOn(server: Server, socketPath: string): Promise<void> {
  await rm(socketPath, { force: true });
  // Its clients are trusted, and a connection that is closed for idleness could race with a request.
  Object.assign(server, { keepAliveTimeout: 0, headersTimeout: 0, requestTimeout: 0 });
  await once(server.listen(socketPath), 'listening');
}

interface LocalClientConfig {
  region: string;
  endpoint: string;
  credentials: { accessKeyId: string; secretAccessKey: string };
  useFipsEndpoint: false;
  useDualstackEndpoint: false;
  defaultsMode: 'legacy';
  requestHandler: { httpAgent: Agent };
}

/** An AWS client's settings for a local socket. Nothing is left for it to look up, in files or in metadata. */
export function localClientConfig(socketPath: string): LocalClientConfig {
  const options = { socketPath, keepAlive: true, maxSockets: 64 };
  return {
    region: 'local',
    endpoint: 'http://127.0.0.1',
    credentials: { accessKeyId: 'local', secretAccessKey: 'local' },
    useFipsEndpoint: false,
    useDualstackEndpoint: false,
    defaultsMode: 'legacy',
    requestHandler: { httpAgent: new Agent(options) },
  };
}

/** The name under which a local endpoint reports a damaged file or a full disk. */
export const HOME_FAULT = 'HomeFault';

/** A client's middleware, by which such a fault reaches the user in its own words. */
export function rethrowHomeFaults<Input, Output>(
  next: (input: Input) => Promise<Output>,
): (input: Input) => Promise<Output> {
  return (input) =>
    next(input).catch((error: Error) => {
      throw error.name === HOME_FAULT ? new PermanentError({ cause: error.message }) : error;
    });
}
