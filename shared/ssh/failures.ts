// The ways in which a dial fails. Only a host that could not be reached is worth dialling again.

import { messageOf, PermanentError, TransientError } from '../base/errors.ts';
import { fingerprintOf } from './host-key.ts';
import type { Credential, Target } from './target.ts';

/** Another try would only count towards a ban. */
export class LoginRefused extends PermanentError {}

/** It may have a key of another type that is trusted. */
export class HostKeyUnexpected extends PermanentError {}

export class NoCommonAlgorithm extends PermanentError {
  constructor({ label }: Target, error: Error) {
    super({
      host: label,
      cause: `Its sshd and Keelson have no algorithm in common (${error.message}).`,
      remedy:
        'Allow one of each in its sshd_config: curve25519, ECDH or Diffie-Hellman with SHA-2; AES-GCM, AES-CTR or ChaCha20; HMAC-SHA2; an Ed25519, ECDSA or RSA host key.',
    });
  }
}

export class Unreachable extends TransientError {
  constructor({ label, address, port }: Target, error: unknown) {
    super({
      host: label,
      cause: `It is unreachable over SSH at ${address}:${port} (${messageOf(error)}).`,
      remedy: 'Check that the machine is on, that sshd listens there, and that no firewall is in the way.',
    });
  }
}

/** It hung up before any key was offered, as an older sshd does while too many are logging in. */
export class Dropped extends Unreachable {}

/** A newer sshd says why. */
export class TurnedAway extends TransientError {
  constructor({ label }: Target, words: string) {
    super({
      host: label,
      cause: `Its sshd turns connections away ("${words}"): too many are logging in, or this address is banned for a while.`,
      remedy:
        'Try again later. If it goes on, look at MaxStartups and PerSourcePenalties in its sshd_config.',
    });
  }
}

export function loginStalled({ label, user }: Target, error: Error): TransientError {
  return new TransientError({
    host: label,
    cause: `Its sshd answers, but the login of user "${user}" did not finish (${error.message}).`,
    remedy: "Read sshd's log there. If your SSH agent signs, see whether it waits for you to confirm.",
  });
}

export function agentFailed(label: string, reason: string): LoginRefused {
  return new LoginRefused({
    host: label,
    cause: `The SSH agent did not sign for it (${reason}).`,
    remedy: "Run the command where 'ssh-add -l' lists the key.",
  });
}

/** Undefined if the host may show this key. */
export function hostKeyObjection(target: Target, hostKey: string): PermanentError | undefined {
  const { label: host, hostKey: pinned, knownKeys, revokedKeys } = target;
  const shown = fingerprintOf(hostKey);
  if (revokedKeys?.includes(shown)) {
    return new PermanentError({
      host,
      cause: `Its SSH host key ${shown} is revoked in your known_hosts or RevokedHostKeys.`,
      remedy: 'Find out why it shows that key, and give the machine a new one.',
    });
  }
  if (pinned) {
    if (fingerprintOf(pinned) === shown) return undefined;
    return new HostKeyUnexpected({
      host,
      cause: `Its SSH host key has changed: expected ${fingerprintOf(pinned)}, got ${shown}.`,
      remedy:
        'Find out why. If the machine was rebuilt on purpose, check the new fingerprint on its console, ' +
        "and give it to 'keelson trust' or set it as its `host_key` in the spec.",
    });
  }
  if (!knownKeys || knownKeys.includes(shown)) return undefined;
  if (knownKeys.length === 0) {
    return new PermanentError({
      host,
      cause: `Your known_hosts has no key for it, and StrictHostKeyChecking is on. It shows ${shown}.`,
      remedy:
        'Check that fingerprint on its console. Then add the key to known_hosts, or set it as its `host_key`.',
    });
  }
  return new HostKeyUnexpected({
    host,
    cause: `Its SSH host key is not the one in your known_hosts: expected ${knownKeys.join(' or ')}, got ${shown}.`,
    remedy:
      'Find out why. If the machine was rebuilt on purpose, check the new fingerprint on its console. ' +
      "Then remove the old entry with 'ssh-keygen -R', or set the new one as its `host_key` in the spec.",
  });
}

export interface LoginAttempt {
  offered: Credential[];
  /** The methods that the server said it would go on with. */
  methods?: string[];
  /** It took the key, and wants more. */
  isPartial?: boolean;
  /** Set if it ended the connection before every key was offered, to what it said. */
  lastWords?: string;
}

function describeAttempt(
  { user }: Target,
  { offered, methods, isPartial, lastWords }: LoginAttempt,
): string[] {
  if (isPartial || (methods && !methods.includes('publickey'))) {
    return [
      `Its sshd wants ${methods?.join(' or ')} from user "${user}", and Keelson logs in with a key alone.`,
      'Allow that for this user: see PubkeyAuthentication and AuthenticationMethods in its sshd_config.',
    ];
  }
  const hasCertificate = offered.some(({ certificate }) => certificate);
  const names = [...new Set(offered.flatMap(({ name }) => name ?? []))];
  const refused = `It refused the SSH key${hasCertificate ? ' and its certificate' : ''} for user "${user}".`;
  const cause = names.length > 0 ? `${refused} These were tried: ${names.join(', ')}.` : refused;
  if (lastWords && /too many authentication failures/i.test(lastWords)) {
    return [
      `${cause} Then it hung up, with "Too many authentication failures".`,
      'Name the right key in `ssh_key_path`, so that no other is offered first.',
    ];
  }
  if (lastWords) {
    return [
      `It ended the login of user "${user}" (${lastWords}).`,
      "Read sshd's log there. The account may have expired, or PAM may deny it.",
    ];
  }
  return [
    cause,
    hasCertificate
      ? "Check the certificate's dates and principals with 'ssh-keygen -L', and give a new one with 'keelson up'."
      : "Add the public key to that user's authorized_keys, or correct `user` or `ssh_key_path`.",
  ];
}

export function loginRefused(target: Target, attempt: LoginAttempt): LoginRefused {
  const [cause, remedy] = describeAttempt(target, attempt);
  return new LoginRefused({ host: target.label, cause: [cause, ...target.untried].join(' '), remedy });
}
