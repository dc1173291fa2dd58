// Patching a host, and rebooting it. A new boot id is the only proof of a reboot.
import { assign, call } from '../base/shell.ts';
import type { PackageManager } from '../model/observation.ts';
import type { Spec } from '../spec/schema.ts';
import type { Session } from '../ssh/session.ts';
import { fenced, outputOf, runJob, tagged, type Writer } from './jobs.ts';
import { proxyEnvironment } from './proxy.ts';
import packagesScript from './scripts/packages.sh?raw';
import patchScript from './scripts/patch.sh?raw';
import rebootScript from './scripts/reboot.sh?raw';

/** `bootId` is there if the host has to reboot. */
export async function patchHost(
  session: Session,
  writer: Writer,
  spec: Spec,
  manager: PackageManager,
): Promise<{ upgraded: number; bootId?: string }> {
  const variables = assign({ proxy_environment: proxyEnvironment(spec) });
  const script = [variables, packagesScript, rebootScript, patchScript, call('patch_host', manager)].join(
    '\n',
  );
  const output = await runJob(session, writer, { name: 'patch', script });
  return { upgraded: Number(tagged(output, 'upgraded')[0]), bootId: tagged(output, 'boot')[0] };
}

/** Has the host reboot, unless it has left that boot already. Returns the id of the boot that it is in. */
export async function leaveBoot(
  session: Session,
  writer: Writer,
  bootId: string,
): Promise<string | undefined> {
  const script = [
    fenced(writer),
    rebootScript,
    'set -e',
    'require_current_epoch',
    call('leave_boot', bootId),
  ];
  return tagged(
    outputOf(session.label, await session.run(script.join('\n'), { timeoutMs: 20_000 })),
    'boot',
  )[0];
}
