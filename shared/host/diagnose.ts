import { randomUUID } from 'node:crypto';
import type { HostDiagnosis } from '../contract/history.ts';
import { MASK } from '../spec/access-values.ts';
import type { Session } from '../ssh/session.ts';
import { assign } from '../ssh/shell.ts';
import { UNIT_NAMES } from './components/component.ts';
import { outputOf } from './jobs.ts';
import diagnoseScript from './scripts/diagnose.sh?raw';

const JOURNAL_LINES = 100;
const MAX_LINE_LENGTH = 500;

/** What looks like a credential, whoever wrote it. The first group stays. */
const CREDENTIALS = [
  /()-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)/g,
  /()\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+/g,
  /(\b(?:Bearer|Basic) )[\w+/=.~-]{12,}/g,
  /(:\/\/[^\s/@:]*:)[^\s/]+(?=@)/g,
  /((?:password|passphrase|[-_]secret|token|signature|access[-_]?key)\\?"?(?:=|": ?)\\?"?)[^\s"\\&,]+/gi,
];

export function withoutCredentials(text: string): string {
  return CREDENTIALS.reduce((result, pattern) => result.replace(pattern, `$1${MASK}`), text);
}

/** `redact` takes out the secrets that Keelson knows. Lines are cut only afterwards, so that none is left in part. */
export async function diagnoseHost(
  session: Session,
  redact: (text: string) => string,
): Promise<Omit<HostDiagnosis, 'host'>> {
  // No line of a journal can pass for a heading.
  const boundary = randomUUID();
  const variables = assign({
    units: [...UNIT_NAMES, 'keelson-backup'],
    boundary,
    journal_lines: JOURNAL_LINES,
  });
  const output = outputOf(session.label, await session.run(`${variables}\n${diagnoseScript}`));
  const sections = new Map(
    output.split(`\n${boundary} `).map((section) => {
      const [heading = '', ...body] = section.trimEnd().split('\n');
      const lines = withoutCredentials(redact(body.join('\n'))).split('\n');
      return [heading, lines.map((line) => line.slice(0, MAX_LINE_LENGTH)).join('\n')];
    }),
  );
  const units = [...sections.keys()].flatMap((heading) => /^(.+)\/state$/.exec(heading)?.[1] ?? []);
  return {
    system: sections.get('system'),
    units: units.map((name) => {
      const [state = '', status = '', journal = ''] = ['state', 'status', 'journal'].map((part) =>
        sections.get(`${name}/${part}`),
      );
      return { name, state, status, journal };
    }),
  };
}
