import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { pack } from 'tar-stream';
import type { Finding } from '../../shared/contract/history.ts';

const MAX_FILE_BYTES = 1024 * 1024;
/** A file's header, the record for a long name, and padding. */
const OVERHEAD_BYTES = 2048;
const CUT = '\n[The rest is left out.]\n';

/** A host chooses some of the names, and none may lead out of the archive's folder. */
function safePath(name: string): string {
  return name
    .split('/')
    .map((part) => part.replace(/[^\w.-]|^\.|^$/g, '_').slice(0, 200))
    .join('/');
}

/** Text files in one folder, as a .tar.gz that stays within a size even when unpacked. */
export class Archive {
  private readonly files: { name: string; content: Buffer }[] = [];

  constructor(
    private readonly folder: string,
    private bytesLeft: number,
  ) {}

  /** Adds all of them or, if they do not fit, none. */
  add(findings: Finding[]): boolean {
    const files = findings.map(({ name, text }) => {
      const whole = Buffer.from(`${text.trimEnd()}\n`);
      const isLong = whole.length > MAX_FILE_BYTES;
      return {
        name,
        content: isLong ? Buffer.concat([whole.subarray(0, MAX_FILE_BYTES), Buffer.from(CUT)]) : whole,
      };
    });
    const bytes = files.reduce((sum, { content }) => sum + content.length + OVERHEAD_BYTES, 0);
    if (bytes > this.bytesLeft) return false;
    this.bytesLeft -= bytes;
    this.files.push(...files);
    return true;
  }

  /** The index is written last, since it tells what did not fit. */
  async finish(index: string): Promise<Buffer> {
    const tar = pack();
    for (const { name, content } of [
      { name: 'README.txt', content: Buffer.from(`${index}\n`) },
      ...this.files,
    ])
      tar.entry({ name: safePath(`${this.folder}/${name}`), mode: 0o600 }, content);
    tar.finalize();
    return gzipSync(await buffer(tar as AsyncIterable<Uint8Array>));
  }
}
