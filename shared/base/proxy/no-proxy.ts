import { BlockList, isIP } from 'node:net';
import { hostOf, portOf } from './url.ts';

function isInRange(host: string, range: string): boolean {
  const [address = '', prefix] = range.split('/');
  if (isIP(address) !== isIP(host)) return false;
  const [family, bits] = isIP(host) === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
  if (prefix !== undefined && !(/^\d+$/.test(prefix) && Number(prefix) <= bits)) return false;
  const list = new BlockList();
  list.addSubnet(address, Number(prefix ?? bits), family);
  return list.check(host, family);
}

/** Entries are `*`, addresses, ranges, and domains with all that is under them. They may name a port. */
export function bypassesProxy(target: URL, noProxy: string): boolean {
  const host = hostOf(target);
  return noProxy
    .toLowerCase()
    .split(/[\s,]+/)
    .filter(Boolean)
    .some((entry) => {
      const [, name = entry, port] =
        /^\[(.+)\](?::(\d+))?$/.exec(entry) ?? /^([^:]+):(\d+)$/.exec(entry) ?? [];
      if (port && Number(port) !== portOf(target)) return false;
      if (name === '*') return true;
      return isIP(host) ? isInRange(host, name) : `.${host}`.endsWith(`.${name.replace(/^\*?\./, '')}`);
    });
}
