import type { Logger } from '@aws-lambda-powertools/logger';
import { Metrics, MetricUnit } from '@aws-lambda-powertools/metrics';
import { type EventBridgeClient, PutEventsCommand } from '@aws-sdk/client-eventbridge';
import type { Services } from '../../../functions/runtime/services.ts';
import type { OutcomeEvent } from '../../../shared/contract/events.ts';
import {
  EVENT_SOURCE,
  METRIC_NAMESPACE,
  METRICS,
  NOTICE_DETAIL_TYPE,
  OUTCOME_DETAIL_TYPE,
} from './environment.ts';

const COUNTERS: Record<OutcomeEvent['status'], string> = {
  SUCCEEDED: METRICS.succeeded,
  FAILED: METRICS.failed,
  TIMED_OUT: METRICS.failed,
  ABORTED: METRICS.stopped,
};

/** Logs, events, and the metrics that follow from both. A metric is a log line in CloudWatch's embedded format. */
export function telemetry(
  logger: Logger,
  bus: EventBridgeClient,
  deployment: string,
): Pick<Services, 'log' | 'publish' | 'notify'> {
  const metrics = new Metrics({
    namespace: METRIC_NAMESPACE,
    // Powertools always adds this dimension, so it is the one that tells deployments apart.
    serviceName: deployment,
  });
  const count = (name: string): Metrics => metrics.addMetric(name, MetricUnit.Count, 1);

  const send = async (DetailType: string, detail: object, Resources: string[]): Promise<void> => {
    const entry = {
      Source: EVENT_SOURCE,
      DetailType,
      Resources,
      Detail: JSON.stringify({ deployment, ...detail }),
    };
    const { FailedEntryCount, Entries } = await bus.send(new PutEventsCommand({ Entries: [entry] }));
    // A refused entry still comes back with status 200.
    if (FailedEntryCount) throw new Error(`EventBridge refused the event: ${Entries?.[0]?.ErrorMessage}`);
  };

  return {
    log: (message, fields) => {
      if (message === 'Unexpected error') logger.error(message, fields);
      else logger.info(message, fields);
      if (fields.verdict === 'unhealthy' || fields.verdict === 'failed') {
        count(METRICS.unhealthy).publishStoredMetrics();
      }
    },
    publish: async (event) => {
      // A plan or a check that fails has told its caller why, and should wake no one.
      if (!['plan', 'check', 'bind', 'selftest'].includes(event.operation)) {
        if (event.repair) count(METRICS.repairs);
        count(COUNTERS[event.status])
          .addMetric(METRICS.seconds, MetricUnit.Seconds, event.durationSeconds)
          .publishStoredMetrics();
      }
      await send(OUTCOME_DETAIL_TYPE, event, [event.executionArn]);
    },
    notify: (notice) => send(NOTICE_DETAIL_TYPE, notice, []),
  };
}
