import { describeCrashes } from '../support/cluster/crashes.ts';

describeCrashes('a seeded sample of crashes', {
  shape: { controlPlanes: 1, workers: 0 },
  share: 0.1,
  operations: ['create', 'recover'],
});
