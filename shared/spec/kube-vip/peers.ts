// kube-vip's `bgp_peers`. An entry may hold a password, so no message repeats any part of one.
import { MASK } from '../access-values.ts';
import { isIpv4, isIpv6 } from '../cidr.ts';
import { isFrom, SINCE } from './version.ts';

export const MAX_AS = 2 ** 32 - 1;
export const INTERFACE_NAME = /^(?!\.+$)\w[\w.@+-]{0,14}$/;
/** Linux's limit for a TCP MD5 key. */
export const MAX_PASSWORD_BYTES = 80;

const FORM = 'Write address:AS[:password[:multihop[:port]]], with an IPv6 address in brackets.';
const BOOLEAN = /^(1|0|t|f|T|F|true|false|True|False|TRUE|FALSE)$/;
const MP_BGP_OPTION = /^mpbgp_(nexthop=(fixed|auto_sourceip|auto_sourceif)|ipv[46]=[\d.]*)$/;

export interface Peer {
  /** An IP address, or the interface of an unnumbered peer. */
  address: string;
  isUnnumbered: boolean;
  /** What follows the address: AS, password, multihop, port, MP-BGP options and BFD settings. */
  fields: string[];
}

function parsePeer(entry: string): Peer {
  const [, prefix, bracketed, plain, rest] =
    /^(unnumbered:)?(?:\[([^\]]*:[^\]]*)\]|([^:]*))(.*)$/s.exec(entry) ?? [];
  const isWhole = rest === '' || rest?.startsWith(':');
  return {
    address: (isWhole && (bracketed ?? plain)) || '',
    isUnnumbered: prefix !== undefined,
    fields: rest?.split(':').slice(1) ?? [],
  };
}

function isNumberUpTo(text: string, max: number): boolean {
  return /^[1-9]\d*$/.test(text) && Number(text) <= max;
}

function isBfd(text: string): boolean {
  const [enabled = '', ...timers] = text.split(';');
  return BOOLEAN.test(enabled) && timers.length === 3 && timers.every((timer) => /^\d{0,9}$/.test(timer));
}

function complaintOf({ address, isUnnumbered, fields }: Peer): string | undefined {
  const [as, password = '', multihop, port, options, bfd, ...surplus] = fields;
  const noEscaping = 'A password here cannot hold ":" or ","; bgp_peer_pass can.';
  if (!(isUnnumbered ? INTERFACE_NAME.test(address) : isIpv4(address) || isIpv6(address))) {
    return `A peer starts with its IP address. ${FORM} ${noEscaping}`;
  }
  if (as === undefined ? !isUnnumbered : !isNumberUpTo(as, MAX_AS)) {
    return `A peer's AS is a number from 1 to ${MAX_AS}. ${FORM}`;
  }
  if (Buffer.byteLength(password) > MAX_PASSWORD_BYTES)
    return `A peer's password is at most ${MAX_PASSWORD_BYTES} bytes long.`;
  if (multihop && !BOOLEAN.test(multihop))
    return `A peer's fourth field, multihop, is true or false. ${noEscaping}`;
  if (port && !isNumberUpTo(port, 65535)) return "A peer's fifth field is a port from 1 to 65535.";
  if (options && !options.split(';').every((option) => MP_BGP_OPTION.test(option)))
    return "A peer's sixth field holds MP-BGP options, such as mpbgp_nexthop=fixed;mpbgp_ipv4=192.0.2.1.";
  if (bfd && !isBfd(bfd)) return "A peer's seventh field holds BFD settings, such as true;300;300;3.";
  return surplus.length > 0 ? `A peer has at most seven fields. ${FORM}` : undefined;
}

/** For one peer, or several with commas between them. */
export function peersComplaint(text: string): string | undefined {
  return text.split(',').map(parsePeer).map(complaintOf).find(Boolean);
}

/** Offline, an entry that is given by reference is only a mask, and nothing is known of it. */
export function peersOf(entries: string[] = []): Peer[] {
  return entries.filter((entry) => entry !== MASK).flatMap((entry) => entry.split(',').map(parsePeer));
}

/** What this version of kube-vip would misread in a peer that the newest accepts. */
export function versionComplaint({ isUnnumbered, fields }: Peer, version: string): string | undefined {
  const [, password = '', multihop, port] = fields;
  const needs: [isUsed: boolean, since: string, what: string][] = [
    [isUnnumbered, SINCE.unnumberedPeer, 'An unnumbered peer'],
    [multihop === '', SINCE.emptyMultihop, 'An empty multihop field'],
    [port !== undefined, SINCE.peerPort, "A peer's port"],
    [port === '' || fields.length > 4, SINCE.peerOptionFields, 'An empty port, or a field after the port,'],
    // In between, a slash starts the MP-BGP options.
    [
      password.includes('/') && isFrom(version, SINCE.peerPort),
      SINCE.peerOptionFields,
      'A "/" in a password',
    ],
  ];
  const unmet = needs.find(([isUsed, since]) => isUsed && !isFrom(version, since));
  return unmet && `${unmet[2]} needs kube-vip ${unmet[1]} or later, and this is ${version}.`;
}
