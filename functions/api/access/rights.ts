import {
  EVERY_CLUSTER,
  type Grant,
  type GrantRole,
  grantRoleSchema,
} from '../../../shared/contract/access.ts';
import { isWithin, type Labels, matches } from '../../../shared/contract/selector.ts';
import type { Cluster } from '../../../shared/model/cluster.ts';
import type { Provenance } from '../../../shared/model/provenance.ts';
import { Refusal } from '../../runtime/refusal.ts';
import type { Store } from '../../runtime/services.ts';
import { principalsOf } from './principals.ts';

/** A refusal for lack of a right, which goes on record. What the caller may not see is answered as missing. */
export class Denial extends Refusal {
  constructor(message: string, status: 403 | 404 = 403) {
    super(status, status === 403 ? 'Forbidden' : 'NotFound', message);
  }
}

export function selects({ selector }: Grant, labels: Labels): boolean {
  return selector === EVERY_CLUSTER || matches(selector, labels);
}

export async function grantsOf(store: Store, caller: string): Promise<Grant[]> {
  return (await Promise.all(principalsOf(caller).map((principal) => store.grants.of(principal)))).flat();
}

/** What one caller may do. Grants only ever add to it. */
export class Rights {
  constructor(
    readonly grants: Grant[],
    /** The owner of an embedded home, or a caller whom IAM has admitted to this route. Neither needs a grant. */
    readonly isTrusted = false,
  ) {}

  /** The grants that give at least this role. */
  giving(role: GrantRole): Grant[] {
    const { options } = grantRoleSchema;
    return this.grants.filter((grant) => options.indexOf(grant.role) >= options.indexOf(role));
  }

  coversAll(role: GrantRole): boolean {
    return this.isTrusted || this.giving(role).some(({ selector }) => selector === EVERY_CLUSTER);
  }

  covers(role: GrantRole, { labels = {} }: { labels?: Labels }): boolean {
    return this.isTrusted || this.giving(role).some((grant) => selects(grant, labels));
  }

  /** Whether it has the role on every cluster that these could ever select, and not just on today's. */
  coversSelectors(role: GrantRole, selectors: string[]): boolean {
    const isCovered = (narrow: string): boolean =>
      this.giving(role).some(({ selector }) => isWithin(narrow, selector));
    return this.coversAll(role) || (selectors.length > 0 && selectors.every(isCovered));
  }

  /** A record goes with its cluster while that exists, and by the labels of its time afterwards. */
  coversRecord(role: GrantRole, { clusterId, labels, selectors }: Provenance, namesake?: Cluster): boolean {
    if (this.coversAll(role)) return true;
    if (selectors) return this.coversSelectors(role, selectors);
    if (namesake && namesake.id === clusterId) return this.covers(role, namesake);
    return labels !== undefined && this.covers(role, { labels });
  }
}
