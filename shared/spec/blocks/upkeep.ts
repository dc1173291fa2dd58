// What `upgrade_strategy` has beyond RKE's.
import { z } from 'zod';
import { secondsOf } from '../../base/duration.ts';
import { verbatim } from '../marks.ts';
import * as value from '../values.ts';
import { windowSchema } from './reconcile.ts';

export const MAX_GATES = 10;
export const DEFAULT_REBOOT_TIMEOUT = '15m';

/** Longer ones would use up the attempts that a step has. */
const patience = value.line.refine(
  (text) => secondsOf(text) >= 1 && secondsOf(text) <= 3600,
  'Must be a duration from 1s to 1h, such as 10m.',
);

const objectName = value.checked(value.line, (name) => value.dnsNameComplaint(name, 253));

const gate = z.strictObject({
  name: value.nodeName,
  namespace: value.nodeName.default('default'),
  ready: value.line
    .toLowerCase()
    .regex(
      /^(deployment|statefulset|daemonset)\/[a-z0-9][a-z0-9.-]{0,252}$/,
      'Must be deployment/NAME, statefulset/NAME or daemonset/NAME.',
    )
    .optional(),
  job: z
    .strictObject({
      image: value.image.optional(),
      command: z.array(verbatim(z.string())).optional(),
      service_account: objectName.optional(),
      from_cron_job: objectName.optional(),
    })
    .optional(),
  timeout: patience.default('10m'),
});
export type Gate = z.output<typeof gate>;

export const upkeepFields = {
  gates: z.array(gate).optional(),
  patch_window: windowSchema.optional(),
  reboot_timeout: patience.optional(),
};
