import { readFile } from 'node:fs/promises';

const MIN_PASSPHRASE_LENGTH = 12;

export interface PassphraseOptions {
  passphraseFile?: string;
}

/** Never from the command line, which other users can read. */
export async function readPassphrase({ passphraseFile }: PassphraseOptions): Promise<string> {
  const given = passphraseFile ? await readFile(passphraseFile, 'utf8') : process.env.KEELSON_PASSPHRASE;
  const passphrase = given?.replace(/\r?\n$/, '') ?? '';
  if (passphrase.length >= MIN_PASSPHRASE_LENGTH) return passphrase;
  throw new Error(
    `Give a passphrase of at least ${MIN_PASSPHRASE_LENGTH} characters, in KEELSON_PASSPHRASE or with --passphrase-file.`,
  );
}
