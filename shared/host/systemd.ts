/** One word of an Exec line that systemd neither splits nor expands. */
export function execWord(text: string): string {
  if (/^[\w=/.,:+@-]+$/.test(text)) return text;
  const escaped = text
    .replace(/["\\]/g, '\\$&')
    .replace(/[%$]/g, '$&$&')
    .replace(/\p{Cc}/gu, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
  return `"${escaped}"`;
}

/** An EnvironmentFile, from `NAME=value` entries. A later entry overrides an earlier one. */
export function environmentFile(entries: string[]): string {
  return entries
    .map((entry) => {
      const split = entry.indexOf('=');
      return `${entry.slice(0, split)}="${entry.slice(split + 1).replace(/["\\$`]/g, '\\$&')}"\n`;
    })
    .join('');
}

export const UNIT_HEADER = '# Written by Keelson, which undoes changes made here.';

export interface UnitOptions {
  description: string;
  command: string[];
  environmentPath: string;
  after?: string[];
  /** More lines for the Service section. */
  service?: string[];
}

export function unitFile({
  description,
  command,
  environmentPath,
  after = [],
  service = [],
}: UnitOptions): string {
  return [
    UNIT_HEADER,
    '[Unit]',
    `Description=${description}`,
    'Wants=network-online.target',
    `After=${['network-online.target', ...after.map((name) => `${name}.service`)].join(' ')}`,
    'StartLimitIntervalSec=0',
    '',
    '[Service]',
    `EnvironmentFile=${environmentPath}`,
    `ExecStart=${command.map(execWord).join(' \\\n  ')}`,
    'Restart=always',
    'RestartSec=2',
    'LimitNOFILE=1048576',
    ...service,
    '',
    '[Install]',
    'WantedBy=multi-user.target',
    '',
  ].join('\n');
}

/** The last value of a flag in a unit that `unitFile` wrote. */
export function flagOf(unit: string, name: string): string | undefined {
  const words = unit.split('\n').map((line) => line.trim().replace(/ \\$/, ''));
  const word = words.findLast((each) => each.replace(/^"/, '').startsWith(`--${name}=`));
  const text = word?.startsWith('"') ? String(JSON.parse(word)).replace(/([%$])\1/g, '$1') : word;
  return text?.slice(`--${name}=`.length);
}
