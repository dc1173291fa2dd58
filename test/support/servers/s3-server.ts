// MinIO from conda-forge: a real S3 server, which checks signatures.

import { randomBytes, randomUUID } from 'node:crypto';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ensureCondaLayer } from '../../../infra/lab/cache.ts';
import type { KeyPair } from '../../../shared/pki/certificates.ts';
import { curlIn, freePorts, type Network, startDaemon } from './daemon.ts';

const MINIO = 'minio-server==2025.01.20.14.49.07';
const REGION = 'us-east-1';

export interface S3Server {
  /** Buckets go in the path. */
  url: string;
  region: string;
  accessKey: string;
  secretKey: string;
  createBucket(bucket: string): Promise<void>;
  put(bucket: string, key: string, content: string | Buffer): Promise<void>;
  /** Sends a signed request, and returns the body. `flags` are curl's. */
  request(method: string, path: string, ...flags: string[]): Promise<string>;
  stop(): Promise<void>;
}

export async function startS3Server(
  network: Network,
  tls?: { ca: string; pair: KeyPair },
): Promise<S3Server> {
  const program = join(await ensureCondaLayer('minio', [MINIO], console.error), 'env/bin/minio');
  const directory = await mkdtemp(join(tmpdir(), 'keelson-s3-'));
  const [port] = await freePorts(1);
  const url = `${tls ? 'https' : 'http'}://${network.address}:${port}`;
  if (tls) {
    await writeFile(join(directory, 'public.crt'), tls.pair.certificate);
    await writeFile(join(directory, 'private.key'), tls.pair.key);
    await writeFile(join(directory, 'ca.crt'), tls.ca);
  }
  const [accessKey, secretKey] = ['keelson-test', randomBytes(20).toString('hex')];
  const signed = [
    ...['--aws-sigv4', `aws:amz:${REGION}:s3`, '--user', `${accessKey}:${secretKey}`],
    ...['--header', 'x-amz-content-sha256: UNSIGNED-PAYLOAD'],
    ...(tls ? ['--cacert', join(directory, 'ca.crt')] : []),
  ];
  const request: S3Server['request'] = (method, path, ...flags) =>
    curlIn(network, ...signed, '--request', method, ...flags, url + path);

  const argv = [
    program,
    'server',
    '--quiet',
    `--certs-dir=${directory}`,
    `--address=${network.address}:${port}`,
    `${directory}/data`,
  ];
  const daemon = await startDaemon(network, argv, {
    probe: () => request('GET', '/'),
    env: {
      HOME: directory,
      MINIO_ROOT_USER: accessKey,
      MINIO_ROOT_PASSWORD: secretKey,
      MINIO_BROWSER: 'off',
      // It would ask its makers for a newer version.
      MINIO_UPDATE: 'off',
    },
  });
  return {
    url,
    region: REGION,
    accessKey,
    secretKey,
    request,
    createBucket: async (bucket) => void (await request('PUT', `/${bucket}`)),
    async put(bucket, key, content) {
      const file = join(directory, randomUUID());
      await writeFile(file, content);
      await request('PUT', `/${bucket}/${key}`, '--upload-file', file);
    },
    async stop() {
      await daemon.stop();
      await rm(directory, { recursive: true, force: true });
    },
  };
}
