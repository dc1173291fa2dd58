// moto runs no custom resource's code, so the test sends the events that CloudFormation would, from the template.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { CloudFormationClient, DeleteStackCommand } from '@aws-sdk/client-cloudformation';
import { CreateSecretCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { RemovalPolicy } from 'aws-cdk-lib';
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { optionsFor } from '../../cli/home/deployed-settings.ts';
import { KeelsonCluster } from '../../index.ts';
import { stackOutputs } from '../../infra/aws/stack-outputs.ts';
import { labCommand } from '../../infra/lab/index.ts';
import { Deployment } from '../support/aws/deployment.ts';
import { deniedCalls } from '../support/aws/iam.ts';
import { MOTO_REGION, motoSkipReason } from '../support/aws/moto.ts';
import { synthesize, Template } from '../support/aws/template.ts';
import { linesOfKeys, placesHolding } from '../support/cluster/secret-search.ts';
import { describeInLab, on, succeeded } from '../support/lab.ts';

const skipReason = motoSkipReason();
const options = { secrets: 'secrets_manager:keelson/*' };
/** Leaves each call 20 s beside its reserve, so that a build takes several. */
const SHORT_CALL_MS = 320_000;

describe.skipIf(skipReason)(
  `a KeelsonCluster on moto${skipReason ? ` (skipped: ${skipReason})` : ''}`,
  () => {
    describeInLab('with hosts in the lab', { controlPlanes: 1, workers: 1 }, (world) => {
      const aws = new Deployment();
      const responses = [];
      const receiver = createServer(async (request, response) => {
        responses.push(await json(request));
        response.end();
      });
      const seen = { events: [], handOns: 0 };
      let spec;
      let stackId;

      const declaring = (props) => (stack) =>
        new KeelsonCluster(stack, 'Cluster', {
          keelson: stack.node.findChild('Keelson'),
          name: 'lab',
          spec,
          removalPolicy: RemovalPolicy.DESTROY,
          ...props,
        });
      const converges = async () =>
        (await aws.client('Viewer').executions('lab', 100)).filter(
          ({ operation }) => operation === 'converge',
        );

      /** Delivers the event twice, and returns the one answer that both get. */
      async function send(RequestType, props = {}) {
        const { id, Properties } = new Template(synthesize(options, declaring(props))).only(
          'Custom::KeelsonCluster',
        );
        const event = {
          RequestType,
          RequestId: randomUUID(),
          ResponseURL: `http://127.0.0.1:${receiver.address().port}/`,
          StackId: stackId,
          LogicalResourceId: id,
          PhysicalResourceId: RequestType === 'Create' ? undefined : 'lab',
          // CloudFormation turns each value into text.
          ResourceProperties: JSON.parse(JSON.stringify(Properties), (_, value) =>
            typeof value === 'object' ? value : String(value),
          ),
        };
        seen.events.push(event);
        await Promise.all(
          [event, event].map((each) => aws.lambdas.invoke('cluster-resource', each, SHORT_CALL_MS)),
        );
        const answers = () => responses.filter(({ RequestId }) => RequestId === event.RequestId);
        await expect.poll(() => answers().length, { timeout: 600_000, interval: 500 }).toBe(2);
        expect(answers()[1]).toEqual(answers()[0]);
        return answers()[0];
      }

      beforeAll(async () => {
        const { ssh_key_path, ...fields } = world.me.spec;
        spec = { ...fields, ssh_key: { secrets_manager: 'keelson/lab' } };
        await once(receiver.listen(0, '127.0.0.1'), 'listening');
        await aws.start(labCommand, { options, prepare: declaring() });
        stackId = aws.stackId;
        const SecretString = readFileSync(world.lab.sshKeyPath, 'utf8');
        await new SecretsManagerClient(aws.moto.clientConfig).send(
          new CreateSecretCommand({ Name: 'keelson/lab', SecretString }),
        );
        aws.intercept = async (name, event, invoke) => {
          if (name !== 'cluster-resource') return invoke();
          seen.handOns++;
          // As Lambda does with an asynchronous call.
          void aws.lambdas.invoke(name, event, SHORT_CALL_MS);
        };
      });
      afterAll(async () => {
        vi.unstubAllEnvs();
        receiver.close().closeAllConnections();
        await aws.stop();
      });

      it('is built once, though a host is still booting', async () => {
        await on(
          'w1',
          'systemd-run --on-active=30 --timer-property=AccuracySec=1s systemctl start ssh && systemctl stop ssh',
        );

        expect(await send('Create')).toMatchObject({ Status: 'SUCCESS', PhysicalResourceId: 'lab' });

        succeeded(
          await aws.keelson('KubeconfigReader', 'kubeconfig', 'lab', '--output', world.me.kubeconfig),
        );
        expect(await world.me.readyNodes()).toEqual(['c1', 'w1']);
        expect(await converges()).toHaveLength(1);
        expect((await aws.client('Viewer').executions('lab', 100)).at(-1)).toMatchObject({
          operation: 'plan',
          status: 'FAILED',
        });
        expect(seen.handOns).toBeGreaterThan(0);
      });

      it('is changed once, and loses a node only when that is confirmed', async () => {
        spec = { ...spec, nodes: spec.nodes.slice(0, 1) };
        expect(await send('Update')).toMatchObject({
          Status: 'FAILED',
          Reason: expect.stringContaining('confirm: ["w1@1"]'),
        });
        expect(await world.me.readyNodes()).toEqual(['c1', 'w1']);

        expect(await send('Update', { confirm: ['w1@1'] })).toMatchObject({ Status: 'SUCCESS' });

        expect(await world.me.readyNodes()).toEqual(['c1']);
        expect(await converges()).toHaveLength(2);
        expect(await deniedCalls(aws.template, aws.recorder.calls)).toEqual([]);
      });

      // As "Losing the stack" in docs/guides/aws.md has it.
      it('outlives its home, whose state a new stack adopts with nothing to change', async () => {
        const { endpoint } = aws.moto;
        vi.stubEnv('AWS_ENDPOINT_URL', endpoint);
        const outputs = await stackOutputs(MOTO_REGION, 'Keelson');
        expect(optionsFor({ ...outputs, Url: aws.url }, {})).toMatchObject({
          secrets: [options.secrets],
          publicAgentApi: true,
        });
        const { StateTable: table, StateKey: key, StateBucket: bucket } = outputs;
        const [{ id }] = await converges();

        await new CloudFormationClient(aws.moto.clientConfig).send(
          new DeleteStackCommand({ StackName: 'Keelson' }),
        );
        expect(await stackOutputs(MOTO_REGION, 'Keelson')).toEqual({});
        aws.recorder.forget();
        await aws.deploy({
          options: { ...options, stackName: 'Second', table, key, bucket },
          prepare: declaring(),
        });
        stackId = aws.stackId;

        expect(succeeded(await aws.keelson('Operator', 'self-test'))).toContain(
          'The specs of 1 cluster opened.',
        );
        const { labels } = await aws.client('Viewer').status('lab');
        const file = world.me.write('adopted.yml', JSON.stringify({ ...spec, labels }));
        expect(succeeded(await aws.keelson('Operator', 'plan', '-f', file))).toContain('No changes');
        await expect(aws.client('Viewer').history.events('lab', id)).rejects.toMatchObject({ status: 404 });
      });

      it('is adopted by the resource of the new stack, which then destroys it', async () => {
        expect(await send('Create')).toMatchObject({
          Status: 'FAILED',
          Reason: expect.stringContaining('adopt: true'),
        });
        expect(await send('Create', { adopt: true, removalPolicy: undefined })).toMatchObject({
          Status: 'SUCCESS',
        });

        expect(await send('Delete')).toMatchObject({ Status: 'SUCCESS' });

        expect(await aws.client('Viewer').list()).toEqual([]);
        expect(await on('c1', 'systemctl is-active kubelet || true')).not.toBe('active');
      });

      it('made only calls that the roles allow, and put no secret in a template, an event or a log', async () => {
        const places = {
          template: JSON.stringify(aws.template.json),
          events: JSON.stringify([seen.events, responses]),
          log: aws.lambdas.log,
        };

        expect(await deniedCalls(aws.template, aws.recorder.calls)).toEqual([]);
        expect(placesHolding(places, linesOfKeys(readFileSync(world.lab.sshKeyPath, 'utf8')))).toEqual([]);
      });
    });
  },
);
