import { Duration, Stack } from 'aws-cdk-lib';
import type { RestApiBase } from 'aws-cdk-lib/aws-apigateway';
import * as cloudwatch from 'aws-cdk-lib/aws-cloudwatch';
import { SnsAction } from 'aws-cdk-lib/aws-cloudwatch-actions';
import { Function as LambdaFunction } from 'aws-cdk-lib/aws-lambda';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import type { StateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import { Construct } from 'constructs';
import type { MachineName } from '../../shared/contract/execution.ts';
import type { AgentApi } from './agent-api.ts';
import type { Functions } from './functions.ts';
import { METRIC_NAMESPACE, METRICS } from './lambda/environment.ts';

interface MonitoringProps {
  deployment: string;
  api: RestApiBase;
  agents: AgentApi;
  functions: Functions;
  machines: Record<MachineName, StateMachine>;
  topic?: ITopic;
}

function graph(title: string, left: cloudwatch.IMetric[]): cloudwatch.GraphWidget {
  return new cloudwatch.GraphWidget({ title, left, width: 8 });
}

/** Alarms and a dashboard. Steps throw in order to be retried, so Lambda's error count says nothing about them. */
export class Monitoring extends Construct {
  readonly alarms: cloudwatch.Alarm[] = [];

  constructor(
    scope: Construct,
    id: string,
    { deployment, api, agents, functions, machines, topic }: MonitoringProps,
  ) {
    super(scope, id);
    const own = (metricName: string, statistic = 'Sum'): cloudwatch.Metric =>
      new cloudwatch.Metric({
        namespace: METRIC_NAMESPACE,
        metricName,
        dimensionsMap: { service: deployment },
        statistic,
      });
    const alarm = (
      name: string,
      alarmDescription: string,
      metric: cloudwatch.Metric,
      options: Partial<cloudwatch.CreateAlarmOptions> = {},
    ): void => {
      const created = metric.createAlarm(this, name, {
        alarmDescription,
        threshold: 1,
        evaluationPeriods: 1,
        treatMissingData: cloudwatch.TreatMissingData.NOT_BREACHING,
        ...options,
      });
      if (topic) created.addAlarmAction(new SnsAction(topic));
      this.alarms.push(created);
    };

    alarm(
      'RunFailed',
      "A change, repair or removal failed. 'keelson list' shows where.",
      own(METRICS.failed),
    );
    alarm(
      'ClusterUnhealthy',
      "A check found a cluster unhealthy or out of reach, and nothing to repair. 'keelson list' shows which.",
      // The checks of such a cluster back off to four hours apart, and the alarm should hold between them.
      own(METRICS.unhealthy).with({ period: Duration.hours(1) }),
      { evaluationPeriods: 5, datapointsToAlarm: 1 },
    );
    alarm(
      'ScheduleSilent',
      'No reconcile has succeeded for an hour, so drift is not being repaired.',
      machines.reconcile.metricSucceeded({ period: Duration.hours(1) }),
      {
        comparisonOperator: cloudwatch.ComparisonOperator.LESS_THAN_THRESHOLD,
        treatMissingData: cloudwatch.TreatMissingData.BREACHING,
      },
    );
    alarm('ApiFailing', "The API answers with 5xx. See the functions' log.", api.metricServerError(), {
      threshold: 5,
    });
    const agentApis = Object.entries({ Public: agents.publicApi, Private: agents.privateApi }).flatMap(
      ([label, rest]) => (rest ? [{ label, rest }] : []),
    );
    for (const { label, rest } of agentApis) {
      alarm(
        `${label}AgentApiFailing`,
        "Heartbeats are answered with 5xx, so agents will show as disconnected. See the functions' log.",
        rest.metricServerError(),
        // Agents try again by themselves, so only trouble that lasts is worth a call.
        { threshold: 5, evaluationPeriods: 2 },
      );
    }
    alarm(
      'ResultLost',
      "A stopped execution could not be recorded. 'keelson cancel' records it.",
      functions.named('finish').metric('AsyncEventsDropped', { statistic: 'Sum' }),
    );

    const eachMachine = (
      metric: (machine: StateMachine, label: string) => cloudwatch.Metric,
    ): cloudwatch.Metric[] => Object.entries(machines).map(([name, machine]) => metric(machine, name));
    const failures = new cloudwatch.LogQueryWidget({
      title: 'Failed steps',
      logGroupNames: [functions.logs.logGroupName],
      queryLines: [
        'fields @timestamp, cluster, run, host, message, detail',
        'filter message like /: failed$/ or message = "Unexpected error"',
        'sort @timestamp desc',
        'limit 50',
      ],
      width: 24,
    });
    new cloudwatch.Dashboard(this, 'Dashboard', {
      // Dashboards belong to the account, not to a region.
      dashboardName: `${deployment}-${Stack.of(this).region}`,
      defaultInterval: Duration.days(1),
      widgets: [
        [new cloudwatch.AlarmStatusWidget({ alarms: this.alarms, width: 24 })],
        [
          graph('Runs', [
            own(METRICS.succeeded),
            own(METRICS.failed),
            own(METRICS.stopped),
            own(METRICS.repairs),
          ]),
          graph('Seconds a run takes', [own(METRICS.seconds, 'p50'), own(METRICS.seconds, 'Maximum')]),
          graph(
            'Executions started',
            eachMachine((machine, label) => machine.metricStarted({ label })),
          ),
        ],
        [
          graph('API requests', [api.metricCount(), api.metricClientError(), api.metricServerError()]),
          graph('API latency', [
            api.metricLatency({ statistic: 'p50' }),
            api.metricLatency({ statistic: 'p99' }),
          ]),
          graph('Lambda, over the whole account', [
            LambdaFunction.metricAllConcurrentExecutions(),
            LambdaFunction.metricAllThrottles(),
          ]),
        ],
        agentApis.map(({ label, rest }) =>
          graph(`${label} heartbeats`, [
            rest.metricCount(),
            rest.metricClientError(),
            rest.metricServerError(),
          ]),
        ),
        [failures],
      ],
    });
  }
}
