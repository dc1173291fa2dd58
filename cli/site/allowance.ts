// What a connector may dial. It comes from the connector's own command line, and never from the home.

import { lookup } from 'node:dns/promises';
import ipaddr from 'ipaddr.js';
import type { Destination } from '../../shared/site/protocol.ts';

interface Rule {
  /** A host's name, or a range. */
  place: string | ReturnType<typeof ipaddr.parseCIDR>;
  ports: number[];
}

function placeOf(text: string): Rule['place'] | undefined {
  const [address = '', bits] = text.split('/');
  const isAddress = ipaddr.IPv4.isValidFourPartDecimal(address) || ipaddr.IPv6.isValid(address);
  if (!isAddress) return /^([a-z0-9-]+\.)*[a-z][a-z0-9-]*$/i.test(text) ? text.toLowerCase() : undefined;
  const range = bits === undefined ? `${text}/${address.includes(':') ? 128 : 32}` : text;
  return ipaddr.isValidCIDR(range) ? ipaddr.parseCIDR(range) : undefined;
}

export function parseRule(text: string): Rule {
  const [, inBrackets, bare, list = ''] = /^(?:\[(.+)\]|([^:]+)):(\d+(?:,\d+)*)$/.exec(text.trim()) ?? [];
  const place = placeOf(inBrackets ?? bare ?? '');
  const ports = list.split(',').map(Number);
  if (place && ports.every((port) => port >= 1 && port <= 65_535)) return { place, ports };
  throw new Error(
    `--allow ${text}: write a range, an address or a name, and then its ports, as in 192.0.2.0/24:22, api.example.com:443,6443 or [2001:db8::/64]:22.`,
  );
}

/** What to dial, or undefined if no rule allows it. A name is looked up once, so that what was checked is what is dialled. */
export async function allowedAddress(
  rules: Rule[],
  { address, port }: Destination,
): Promise<string | undefined> {
  const places = rules.filter(({ ports }) => ports.includes(port)).map(({ place }) => place);
  if (places.includes(address.toLowerCase().replace(/\.$/, ''))) return address;
  const ranges = places.filter((place) => typeof place !== 'string');
  if (ranges.length === 0) return undefined;
  const candidates = (await lookup(address, { all: true })).map((found) => ipaddr.process(found.address));
  return (
    candidates
      // A connection to no address goes to this machine.
      .filter((each) => each.range() !== 'unspecified')
      .find((each) => ranges.some((range) => range[0].kind() === each.kind() && each.match(range)))
      ?.toString()
  );
}
