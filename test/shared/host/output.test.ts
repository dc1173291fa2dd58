import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { sha256 } from '../../../shared/base/digest.ts';
import { PendingError, PermanentError, TransientError } from '../../../shared/base/errors.ts';
import { findDigest, mirrored } from '../../../shared/host/artifacts.ts';
import { outputOf } from '../../../shared/host/jobs.ts';
import { parseFacts } from '../../../shared/model/observation.ts';
import { SEEDED } from '../../support/fixtures.ts';

describe('checksum files', () => {
  const url = 'https://example.com/v1/runc.amd64';
  const others = `${sha256('a')}  runc.amd64.asc\n${sha256('b')}  not-runc.amd64\n`;

  it.each<[string, (digest: string) => string]>([
    ['a bare digest', (digest) => digest],
    ['upper case with a CRLF', (digest) => `${digest.toUpperCase()}\r\n`],
    ['a list with similar names', (digest) => `${others}${digest}  runc.amd64\n`],
    ['binary mode and a folder', (digest) => `${others}${digest} *release/runc.amd64\n`],
    [
      'a signed message',
      (digest) => `-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n${digest}  runc.amd64\n`,
    ],
  ])('are read as %s', (_, format) => {
    const property = fc.property(
      fc.string().map(sha256),
      (digest) => findDigest(format(digest), url) === digest,
    );
    fc.assert(property, SEEDED);
  });

  it.each([
    ["other files' digests", others],
    ['a SHA-512', sha256('a').repeat(2)],
    ['an error page', '<html>Not found</html>'],
  ])('give nothing for %s', (_, text) => {
    expect(findDigest(text, url)).toBeUndefined();
  });

  it("are found on a mirror under upstream's host and path", () => {
    expect(mirrored(url, 'http://mirror/$&')).toBe('http://mirror/$&/example.com/v1/runc.amd64');
  });
});

describe("a script's output", () => {
  it.each([
    [64, PermanentError],
    [75, TransientError],
    [76, PendingError],
  ])('becomes the typed error of exit code %i', (code, type) => {
    expect(() => outputOf('n1', { code, stdout: '', stderr: '' })).toThrow(type);
  });

  it('gives an error its host, cause, details and remedy', () => {
    const stdout = 'detail\n::cause:: It broke.\n::remedy:: Mend it.\n';
    expect(() => outputOf('n1', { code: 64, stdout, stderr: '' })).toThrow(
      'n1: It broke.\n    detail\n  Next: Mend it.',
    );
  });

  it('is read as facts', () => {
    const output = [
      'kernel Linux\nmachine x86_64\nbootId b\nclock 1100\nowner id n1 keys edge\nmarks 7 3 0 7',
      'unit etcd activating enabled\nfile 600 abc /etc/keelson/etcd/ca.crt\nartifact def /opt/keelson/etcd-3',
    ].join('\n');
    expect(parseFacts('n1', output, 1_000_000)).toMatchObject({
      clockSkewSeconds: 100,
      owner: { clusterId: 'id', node: 'n1', keysId: 'keys', clusterName: 'edge' },
      epoch: 7,
      generation: 3,
      units: { etcd: { active: false, enabled: true } },
      files: { '/etc/keelson/etcd/ca.crt': { mode: '600', digest: 'abc' } },
      artifacts: { '/opt/keelson/etcd-3': 'def' },
    });
  });

  it('is never taken for an empty host when it is cut short', () => {
    expect(() => parseFacts('n1', 'kernel Linux\nmachine x86_64\nbootId b\n', 0)).toThrow(
      'could not be read',
    );
  });
});
