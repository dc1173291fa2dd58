// A zip as Go's archive/zip streams it: sizes and checksum follow the data, and are zero in the local header.
import { crc32, deflateRawSync } from 'node:zlib';

const VERSION = 20;
const MADE_ON_UNIX = (3 << 8) | VERSION;
const HAS_DESCRIPTOR = 8;
const DEFLATED = 8;
const PRIVATE_FILE = 0o100600 * 0x10000;

const u16 = (...values: number[]): Buffer => Buffer.from(Uint16Array.from(values).buffer);
const u32 = (...values: number[]): Buffer => Buffer.from(Uint32Array.from(values).buffer);

function dosTime(at: Date): Buffer {
  return u16(
    (at.getUTCHours() << 11) | (at.getUTCMinutes() << 5) | (at.getUTCSeconds() >> 1),
    ((at.getUTCFullYear() - 1980) << 9) | ((at.getUTCMonth() + 1) << 5) | at.getUTCDate(),
  );
}

export function goZip(files: [name: string, content: Buffer][], at = new Date()): Buffer {
  const timestamp = Buffer.concat([u16(0x5455, 5), Buffer.of(1), u32(Math.floor(at.getTime() / 1000))]);
  const format = Buffer.concat([u16(VERSION, HAS_DESCRIPTOR, DEFLATED), dosTime(at)]);
  let body = Buffer.alloc(0);
  let directory = Buffer.alloc(0);
  for (const [path, content] of files) {
    const name = Buffer.from(path);
    const data = deflateRawSync(content);
    const sums = u32(crc32(content), data.length, content.length);
    const lengths = u16(name.length, timestamp.length);
    const listed = [u32(0x02014b50), u16(MADE_ON_UNIX), format, sums, lengths, u16(0, 0, 0)];
    directory = Buffer.concat([directory, ...listed, u32(PRIVATE_FILE, body.length), name, timestamp]);
    const header = [u32(0x04034b50), format, u32(0, 0, 0), lengths, name, timestamp];
    body = Buffer.concat([body, ...header, data, u32(0x08074b50), sums]);
  }
  const counts = u16(0, 0, files.length, files.length);
  return Buffer.concat([
    body,
    directory,
    u32(0x06054b50),
    counts,
    u32(directory.length, body.length),
    u16(0),
  ]);
}

/** What rke-tools stores for a snapshot. Older releases left the state out. */
export function snapshotZip(name: string, snapshot: Buffer, state?: object): Buffer {
  const files: [string, Buffer][] = [[`/backup/${name}`, snapshot]];
  if (state) files.push([`/etc/kubernetes/${name}.rkestate`, Buffer.from(JSON.stringify(state, null, 2))]);
  return goZip(files);
}
