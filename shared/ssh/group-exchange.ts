// Diffie-Hellman in a group that the server chooses (RFC 4419). ssh2 has Node prove the group's modulus prime, which for
// a large one stops the process for most of a minute. OpenSSH does not, since the host's key signs the group.
import { createPublicKey, diffieHellman, generateKeyPairSync, type KeyObject } from 'node:crypto';
import { BitString, fromBER, Integer, type Sequence } from 'asn1js';
import type { Client } from 'ssh2';

/** Stronger than the curve that other hosts use, and quick. */
const PREFERRED_BITS = 4096;
const MIN_BITS = 2048;
const DER = { type: 'spki', format: 'der' } as const;

/** The parts of ssh2's exchange that this relies on. The package's version is pinned. */
interface Exchange {
  type?: string;
  _prefBits: number;
  _public: Buffer;
  _dh: { getPrime(): Buffer; getGenerator(): Buffer; computeSecret(theirs: Buffer): Buffer };
  setDHParams(prime: Buffer, generator: Buffer): void;
}

/** Node's types lack its options for this kind of key. */
const generateInGroup = generateKeyPairSync as unknown as (
  type: 'dh',
  group: { prime: Buffer; generator: number },
) => { publicKey: KeyObject; privateKey: KeyObject };

function numberOf(bytes: Buffer): bigint {
  return BigInt(`0x0${bytes.toString('hex')}`);
}

function agreeIn(prime: Buffer, generator: Buffer): Pick<Exchange, '_public' | '_dh'> {
  if (numberOf(prime).toString(2).length < MIN_BITS)
    throw new Error(`it offers a Diffie-Hellman group of fewer than ${MIN_BITS} bits`);
  const ours = generateInGroup('dh', { prime, generator: Number(numberOf(generator)) });
  // A public key is its group, and then its number inside a bit string.
  const info = fromBER(ours.publicKey.export(DER)).result as Sequence;
  const parts = info.valueBlock.value;
  const number = fromBER((parts[1] as BitString).valueBlock.valueHexView).result as Integer;
  const computeSecret = (theirs: Buffer): Buffer => {
    parts[1] = new BitString({ valueHex: Integer.fromBigInt(numberOf(theirs)).toBER() });
    const publicKey = createPublicKey({ ...DER, key: Buffer.from(info.toBER()) });
    return diffieHellman({ privateKey: ours.privateKey, publicKey });
  };
  return {
    _public: Buffer.from(number.valueBlock.valueHexView),
    _dh: { getPrime: () => prime, getGenerator: () => generator, computeSecret },
  };
}

/** Call it after `connect`. It also holds when the connection renews its keys. */
export function quickenGroupExchange(client: Client): void {
  const protocol: { _kex: Exchange } = Reflect.get(client, '_protocol');
  let current = protocol._kex;
  Object.defineProperty(protocol, '_kex', {
    get: () => current,
    set(exchange: Exchange) {
      current = exchange;
      if (exchange?.type !== 'groupex') return;
      exchange._prefBits = Math.min(exchange._prefBits, PREFERRED_BITS);
      exchange.setDHParams = (prime, generator): void => {
        Object.assign(exchange, agreeIn(Buffer.from(prime), Buffer.from(generator)));
      };
    },
  });
}
