import { randomUUID } from 'node:crypto';
import { assign } from '../base/shell.ts';
import type { HostDiagnosis } from '../contract/history.ts';
import type { Session } from '../ssh/session.ts';
import { UNIT_NAMES } from './components/component.ts';
import { outputOf } from './jobs.ts';
import { fitToShow } from './masking.ts';
import diagnoseScript from './scripts/diagnose.sh?raw';
import etcdScript from './scripts/etcd.sh?raw';
import { POD_LOGS, SYSTEM_NAMESPACES } from './system-pods.ts';

const JOURNAL_LINES = 100;

/** `redact` takes out the secrets that Keelson knows. `full` adds etcd's status and the system pods' logs. */
export async function diagnoseHost(
  session: Session,
  redact: (text: string) => string,
  { full = false } = {},
): Promise<Omit<HostDiagnosis, 'host'>> {
  // No line of a journal can pass for a heading.
  const boundary = randomUUID();
  const variables = assign({
    units: [...UNIT_NAMES, 'keelson-backup'],
    boundary,
    journal_lines: JOURNAL_LINES,
    full: String(full),
    namespaces: SYSTEM_NAMESPACES,
    most_logs: POD_LOGS.most,
    log_lines: POD_LOGS.lines,
    log_bytes: POD_LOGS.bytes,
  });
  const output = outputOf(session.label, await session.run(`${variables}\n${etcdScript}\n${diagnoseScript}`));
  const sections = new Map(
    output.split(`\n${boundary} `).map((section) => {
      const [heading = '', ...body] = section.trimEnd().split('\n');
      return [heading, fitToShow(body.join('\n'), redact)];
    }),
  );
  const units = [...sections.keys()].flatMap((heading) => /^(.+)\/state$/.exec(heading)?.[1] ?? []);
  const pods = [...sections].flatMap(([heading, text]) =>
    heading.startsWith('pod ') ? { name: heading.slice('pod '.length), text } : [],
  );
  return {
    system: sections.get('system'),
    ...(full && { etcd: sections.get('etcd'), pods }),
    units: units.map((name) => {
      const [state = '', status = '', journal = ''] = ['state', 'status', 'journal'].map((part) =>
        sections.get(`${name}/${part}`),
      );
      return { name, state, status, journal };
    }),
  };
}
