// The ssh2 library's server, on loopback. Its commands run in real bash.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, connect } from 'node:net';
import ssh2 from 'ssh2';
import { onTestFinished } from 'vitest';
import { type Endpoint, newSshKey } from '../../support/loopback.ts';

export function publicKeyOf(privateKey: string): string {
  const key = ssh2.utils.parseKey(privateKey);
  if (key instanceof Error) throw key;
  return `${key.type} ${key.getPublicSSH().toString('base64')}`;
}

interface ServerOptions {
  /** Shell that runs before the command, as a login's start-up files do. */
  login?: string;
  /** Every key, none, or this public one. */
  admits?: boolean | string;
  forwardsTo?: Endpoint;
}

export async function startServer({ login = '', admits = true, forwardsTo }: ServerOptions = {}) {
  const hostKey = newSshKey();
  const seen = { connections: 0, logins: 0, keys: [] as string[], commands: [] as string[] };
  const server = new ssh2.Server({ hostKeys: [hostKey] }, (client) => {
    seen.connections++;
    client.on('error', () => {});
    client.on('authentication', (attempt) => {
      seen.logins++;
      if (attempt.method !== 'publickey') return attempt.reject(['publickey']);
      const key = `${attempt.key.algo} ${attempt.key.data.toString('base64')}`;
      if (!attempt.signature) seen.keys.push(key);
      if (admits === true || admits === key) attempt.accept();
      else attempt.reject(['publickey']);
    });
    client.on('session', (acceptSession) =>
      acceptSession().on('exec', (accept, _, { command }) => {
        seen.commands.push(command);
        const channel = accept();
        const child = spawn('sh', ['-c', `${login}\n${command}`]);
        channel.pipe(child.stdin).on('error', () => {});
        child.stdout.pipe(channel, { end: false });
        child.stderr.pipe(channel.stderr, { end: false });
        child.on('close', (code) => {
          channel.exit(code ?? 255);
          channel.end();
        });
      }),
    );
    if (!forwardsTo) return;
    client.on('tcpip', (accept) => {
      const channel = accept();
      channel.pipe(connect(forwardsTo.port, forwardsTo.address).on('error', () => {})).pipe(channel);
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const endpoint = { address: '127.0.0.1', port: (server.address() as AddressInfo).port };
  return { endpoint, hostKey: publicKeyOf(hostKey), seen };
}
