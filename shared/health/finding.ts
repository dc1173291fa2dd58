// What every judge of health returns, and how that becomes the check that is stored and shown.

import { describeFault, type Fault } from '../base/errors.ts';
import type { HealthCheck, HealthType } from '../contract/health.ts';
import { listed } from '../contract/plan-text.ts';
import type { NodeSpec } from '../spec/schema.ts';
import { labelOf } from '../ssh/connections.ts';

const MAX_LISTED = 5;
const MAX_MESSAGE_LENGTH = 2000;

/** Worst first. */
export const TROUBLES = ['Down', 'Degraded', 'NotObserved'] as const;

export interface Finding extends Fault {
  trouble: (typeof TROUBLES)[number];
  /** The node that it is about, by name. */
  node?: string;
  /** It is the owner's doing, or theirs to undo, so it keeps the cluster from being Ready and fails no run. */
  isOwners?: boolean;
}

export interface Judgement {
  type: HealthType;
  /** What worked. It is shown if nothing was found. */
  summary: string;
  /** A line to put above the findings. */
  headline?: string;
  findings: Finding[];
}

export function about(node: NodeSpec): Pick<Finding, 'host' | 'node'> {
  return { host: labelOf(node), node: node.hostname_override };
}

export function unobserved(type: HealthType, cause: string): Judgement {
  return { type, summary: '', findings: [{ trouble: 'NotObserved', cause }] };
}

export function checkOf(
  { type, summary, headline, findings }: Judgement,
  observedAt: string,
  redact: (text: string) => string = (text) => text,
): HealthCheck {
  const sorted = TROUBLES.flatMap((trouble) => findings.filter((finding) => finding.trouble === trouble));
  const reason = sorted[0]?.trouble;
  if (!reason) return { type, status: 'True', reason: 'Healthy', message: summary, observedAt };
  const lines = [...(headline ? [headline] : []), ...listed(sorted.map(describeFault), MAX_LISTED)];
  const message = redact(lines.join('\n')).slice(0, MAX_MESSAGE_LENGTH);
  return { type, status: reason === 'NotObserved' ? 'Unknown' : 'False', reason, message, observedAt };
}

/** What a run has to wait for, and fails on. The `excused` nodes are those that it left alone. */
export function blockingFaults(judgements: Judgement[], excused: string[] = []): Fault[] {
  const blocking = judgements
    .flatMap(({ findings }) => findings)
    .filter(({ isOwners, node }) => !isOwners && !(node && excused.includes(node)));
  // What could not be seen usually follows from what failed.
  const failed = blocking.filter(({ trouble }) => trouble !== 'NotObserved');
  return (failed.length > 0 ? failed : blocking).map(({ host, cause, remedy }) => ({ host, cause, remedy }));
}
