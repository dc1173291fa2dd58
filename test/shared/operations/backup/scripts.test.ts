import { execFile, execFileSync } from 'node:child_process';
import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { Sha256 } from '@aws-crypto/sha256-js';
import { SignatureV4 } from '@smithy/signature-v4';
import fc from 'fast-check';
import { expect, it, onTestFinished } from 'vitest';
import { call } from '../../../../shared/base/shell.ts';
import { backupFunctions } from '../../../../shared/host/backup-script.ts';
import hmacScript from '../../../../shared/host/scripts/hmac.sh?raw';
import { hostileLine, renderInput, SEEDED, specWith } from '../../../support/fixtures.ts';

const functionsFor = (etcd) =>
  backupFunctions(renderInput(specWith({ cluster_name: 'edge', services: { etcd } })));
const bash = (script, input) => execFileSync('bash', ['-c', script], { input, encoding: 'utf8' }).trim();

it("computes Node's HMAC for any key and message", () => {
  const property = fc.property(
    fc.uint8Array({ minLength: 1, maxLength: 100, size: 'max' }),
    fc.uint8Array(),
    (key, message) => {
      const found = bash(`${hmacScript}\nhmac ${Buffer.from(key).toString('hex')}`, message);
      expect(found).toBe(createHmac('sha256', key).update(message).digest('hex'));
    },
  );
  fc.assert(property, { ...SEEDED, numRuns: 20 });
});

it('encodes any text for a URL as S3 does', () => {
  const functions = functionsFor({});
  const property = fc.property(hostileLine, (line) => {
    const expected = encodeURIComponent(line).replace(
      /[!'()*]/g,
      (c) => `%${c.charCodeAt(0).toString(16).toUpperCase()}`,
    );
    expect(bash(`${functions}\n${call('url_encode', line)}`)).toBe(expected);
  });
  fc.assert(property, SEEDED);
});

it('deletes only what the timer saved, and only after a newer one', () => {
  const folder = mkdtempSync(join(tmpdir(), 'keelson-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  bash(`${functionsFor({ backup_config: { retention: 2 } })}
    set -e
    folder=${folder}
    touch $folder/mine.backup
    for name in c a b; do touch $folder/$name.backup; retain $folder/.ledger $name delete_here; done`);
  expect(readdirSync(folder).sort()).toEqual(['.ledger', 'a.backup', 'b.backup', 'mine.backup']);
});

// No instance role exists here, so a server on loopback gives the answers that EC2's documentation describes.
it("signs with an instance role's credentials as the AWS SDK would", async () => {
  const role = { AccessKeyId: 'ASIATEST', SecretAccessKey: 'se/cr+et', Token: 'to/ken==' };
  let sent;
  const server = createServer(async (request, response) => {
    const { url, method, headers } = request;
    await text(request);
    if (url === '/latest/api/token' && method === 'PUT') return response.end('ticket');
    if (!url.startsWith('/latest/')) sent = request;
    else if (headers['x-aws-ec2-metadata-token'] !== 'ticket') response.statusCode = 401;
    response.end(url.endsWith('/') ? 'role' : JSON.stringify(role, undefined, 2));
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const endpoint = `http://127.0.0.1:${server.address().port}`;
  const functions = functionsFor({
    backup_config: { s3backupconfig: { endpoint, bucket_name: 'b1', region: 'eu-west-1' } },
  });
  await promisify(execFile)('bash', ['-ec', `${functions}\ns3 GET 'é a/1:2.backup' '' /dev/null /dev/null`], {
    env: { PATH: process.env.PATH, AWS_EC2_METADATA_SERVICE_ENDPOINT: endpoint },
  });

  const credentials = {
    accessKeyId: role.AccessKeyId,
    secretAccessKey: role.SecretAccessKey,
    sessionToken: role.Token,
  };
  const signer = new SignatureV4({
    credentials,
    region: 'eu-west-1',
    service: 's3',
    sha256: Sha256,
    uriEscapePath: false,
  });
  const signingDate = new Date(sent.headers['x-amz-date'].replace(/(....)(..)(..T..)(..)/, '$1-$2-$3:$4:'));
  const request = { method: 'GET', path: sent.url, query: {}, headers: { host: sent.headers.host } };
  expect(sent.url).toBe('/b1/%C3%A9%20a/1%3A2.backup');
  expect(sent.headers.authorization).toBe(
    (await signer.sign(request, { signingDate })).headers.authorization,
  );
});
