import { addressOf, type Permission } from '../../shared/contract/route.ts';
import { type RouteName, routes } from '../../shared/contract/routes.ts';

/** The routes that open a cluster's keys or change grants have functions of their own, so that no other route's role can. */
const SERVED_BY = {
  read: 'api',
  operate: 'api',
  credentials: 'credentials-api',
  transfer: 'transfer-api',
  administer: 'transfer-api',
} as const satisfies Record<Permission, string>;

export type ApiFunctionName = (typeof SERVED_BY)[Permission];

export function isApiFunction(name: string): name is ApiFunctionName {
  return Object.values<string>(SERVED_BY).includes(name);
}

/** A route, as API Gateway and IAM see it. */
export interface Route {
  name: RouteName;
  method: string;
  path: string;
  permission: Permission;
  servedBy: ApiFunctionName;
}

export const ROUTES: Route[] = Object.entries(routes).map(([name, route]) => ({
  name: name as RouteName,
  ...addressOf(route),
  permission: route.permission,
  servedBy: SERVED_BY[route.permission],
}));
