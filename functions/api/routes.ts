import { agentRoutes } from './routes/agent.ts';
import { clusterRoutes } from './routes/clusters.ts';
import { credentialRoutes } from './routes/credentials.ts';
import { fleetRoutes } from './routes/fleet.ts';
import { fluxRoutes } from './routes/flux.ts';
import { historyRoutes } from './routes/history.ts';
import { kubeVipRoutes } from './routes/kube-vip.ts';
import { operationRoutes } from './routes/operations.ts';
import { recoveryRoutes } from './routes/recovery.ts';
import { repairRoutes } from './routes/repair.ts';
import { resetRoutes } from './routes/reset.ts';
import { scopeRoutes } from './routes/scopes.ts';
import { takeoverRoutes } from './routes/takeover.ts';

/**
 * A route's tag is the permission that it needs: `read`, `operate`, `credentials` or `transfer`. The last is apart
 * from `credentials` because it hands out the CAs and SSH keys and changes ownership, which a kubeconfig reader may not.
 */
export const routes = {
  ...clusterRoutes,
  ...credentialRoutes,
  ...repairRoutes,
  ...operationRoutes,
  ...resetRoutes,
  ...takeoverRoutes,
  ...recoveryRoutes,
  ...historyRoutes,
  ...agentRoutes,
  ...kubeVipRoutes,
  ...fluxRoutes,
  ...fleetRoutes,
  ...scopeRoutes,
};
