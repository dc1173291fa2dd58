import { describeCrashes, OPERATIONS } from '../support/cluster/crashes.ts';

describeCrashes('a crash at every step', {
  shape: { controlPlanes: 1, workers: 0 },
  share: 1,
  operations: Object.keys(OPERATIONS),
});
