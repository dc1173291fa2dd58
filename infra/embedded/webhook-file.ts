// The home's own copy of the webhook's URL. One changed byte would send notices to someone else.
import { crc32 } from 'node:zlib';
import { ALTERED, DamageError, readRequired } from './storage/faults.ts';

export function formatWebhookFile(url: string): string {
  return `${url}\n# ${crc32(url)}\n`;
}

export function readWebhookFile(path: string): string {
  const text = readRequired(path, { isDispensable: true }).toString();
  const [url = ''] = text.split('\n');
  // A URL alone on its line was written by hand.
  if (text === formatWebhookFile(url) || /^\S+\n$/.test(text)) return url;
  throw new DamageError(path, ALTERED, { isDispensable: true });
}
