import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { labCommand } from '../../infra/lab/index.ts';
import { Deployment, USED_AFTER_TAKEOVER } from '../support/aws/deployment.ts';
import { deniedCalls } from '../support/aws/iam.ts';
import { motoSkipReason } from '../support/aws/moto.ts';
import { restore } from '../support/cluster/operations.ts';
import { describeInLab, succeeded } from '../support/lab.ts';
import { RKE_VERSION, RkeUser } from '../support/rke/user.ts';

const skipReason = motoSkipReason();

/** A restore on trial leaves the way back open. */
async function restoreOwnSnapshot(me) {
  succeeded(await me.keelson('snapshot', 'save', 'lab', '--snapshot', 'trial'));
  await restore(me, 'trial');
}

describe.skipIf(skipReason)(`the stack on moto${skipReason ? ` (skipped: ${skipReason})` : ''}`, () => {
  describeInLab(
    'with the likeness of RKE',
    { controlPlanes: 1, workers: 1, kubernetesVersion: RKE_VERSION },
    (world) => {
      const aws = new Deployment();
      beforeAll(() => aws.start(labCommand));
      afterAll(() => aws.stop());

      it('takes over, goes back and finishes, with only the calls that its roles allow and no key in a log', async () => {
        const { me } = world;
        me.keelson = (...args) => aws.keelson('Operator', ...args);
        const nodes = [
          { name: 'c1', roles: ['etcd', 'controlplane'] },
          { name: 'w1', roles: ['worker'] },
        ];
        const user = await RkeUser.of(world, { nodes });
        for (const ending of ['--undo', '--finish']) {
          await user.takeover();
          if (ending === '--undo') await restoreOwnSnapshot(me);
          succeeded(await me.keelson('takeover', ending, 'lab', '--yes'));
          await user.expectAllWorks();
        }

        const { calls } = aws.recorder;
        expect(await deniedCalls(aws.template, calls)).toEqual([]);
        expect(calls.map(({ by }) => by)).toEqual(expect.arrayContaining(USED_AFTER_TAKEOVER));
        const executions = await aws.client('Viewer').executions('lab');
        const histories = await Promise.all(executions.map(({ executionArn }) => aws.history(executionArn)));
        expect(aws.lambdas.log + histories.join()).not.toContain('PRIVATE KEY');
      });
    },
  );
});
