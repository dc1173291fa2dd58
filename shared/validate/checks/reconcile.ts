import { secondsOf } from '../../base/duration.ts';
import { counted } from '../../contract/counted.ts';
import { RENEWED_BY_REPAIR } from '../../spec/blocks/certificates.ts';
import { error, type Finding, type WasRejected, warning } from '../../spec/problem.ts';
import { isLinked, type Spec } from '../../spec/schema.ts';
import { lengthInMinutes } from '../../spec/window.ts';

/** A check is made at the first tick after it falls due. */
const TICK_MINUTES = 5;
const WEEK_SECONDS = 7 * 24 * 60 * 60;

export function* checkReconcile(spec: Spec, wasRejected: WasRejected): Generator<Finding> {
  const { window, policy, interval } = spec.reconcile;
  if (
    !window ||
    ['window.from', 'window.until', 'interval'].some((field) => wasRejected(`reconcile.${field}`))
  )
    return;
  const needed = Math.ceil(secondsOf(interval) / 60) + TICK_MINUTES;
  if (isLinked(spec)) {
    yield warning(
      'reconcile.window',
      'Has no effect, since Keelson restarts nothing on the hosts of this cluster.',
    );
  } else if (policy === 'suspended') {
    yield warning('reconcile.window', 'Has no effect, since reconcile.policy is "suspended".');
  } else if (policy === 'repair' && lengthInMinutes(window) < needed) {
    yield error(
      'reconcile.window',
      `A check every ${interval} could miss it. Make it at least ${counted(needed, 'minute')} long, or shorten reconcile.interval.`,
    );
  }
}

/** A repair renews a certificate in the last part of its life, which has to hold more than one chance to do so. */
export function* checkRenewal({ certificates, reconcile }: Spec): Generator<Finding> {
  const betweenChances = reconcile.window ? WEEK_SECONDS : secondsOf(reconcile.interval) + TICK_MINUTES * 60;
  if (secondsOf(certificates.lifetime) * RENEWED_BY_REPAIR < 2 * betweenChances) {
    yield warning(
      'certificates.lifetime',
      'Certificates may expire before a scheduled repair renews them. Lengthen it, or repair more often.',
    );
  }
}
