// The options of a deployment: those that the stack has, changed by those that are given now.
import { z } from 'zod';
import { OPTION_KEYS, readOptions, type StackOptions, settingsOf } from '../../infra/aws/options.ts';

export type Outputs = Record<string, string | undefined>;
type Settings = Record<string, unknown>;

export interface Wishes extends Settings {
  unset?: string[];
  reset?: boolean;
}

export function flagOf(key: string): string {
  return `--${key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
}

/** A stack from before the `Settings` output shows only this one. */
export function deployedSettings({ Settings, AgentUrl, PrivateAgentUrl }: Outputs): Settings {
  if (Settings) return z.record(z.string(), z.unknown()).parse(JSON.parse(Settings));
  return AgentUrl === PrivateAgentUrl ? {} : { publicAgentApi: true };
}

function keysToUnset(wishes: Wishes): string[] {
  return (wishes.unset ?? []).map((name) => {
    const key = OPTION_KEYS.find(
      (each) => each !== 'stackName' && flagOf(each) === `--${name.replace(/^--/, '')}`,
    );
    if (!key)
      throw new Error(
        `--unset: "${name}" is not an option of the stack. Name one as in '--unset private-api'.`,
      );
    if (wishes[key] !== undefined) throw new Error(`${flagOf(key)} is both given and unset. Keep one.`);
    return key;
  });
}

function refuseForgetting(
  outputs: Outputs,
  options: StackOptions,
  isMeant: (...keys: string[]) => boolean,
): void {
  const lost = [
    outputs.Url?.includes('-vpce-') &&
      !options.privateApi &&
      !options.apiEndpoint &&
      !isMeant('privateApi', 'apiEndpoint') &&
      'has a private API',
    outputs.StepSecurityGroups && !options.vpc && !isMeant('vpc') && 'runs its steps in a VPC',
  ].filter(Boolean);
  if (lost.length > 0)
    throw new Error(
      `The stack ${lost.join(' and ')}, but has no record of its options. Give them all once more, or add --reset to do without them.`,
    );
}

function refuseLosingState(outputs: Outputs, before: Settings, options: StackOptions): void {
  const dropped = ['key', 'table', 'bucket'].filter(
    (key) => before[key] && !options[key as keyof StackOptions],
  );
  if (dropped.length > 0)
    throw new Error(
      `Without ${dropped.map(flagOf).join(' and ')} the stack would lose its state. Nothing was changed.`,
    );
  // Another table brings its own key along.
  const keepsTable = outputs.Url && (!options.table || options.table === outputs.StateTable);
  if (keepsTable && options.key && options.key !== outputs.StateKey)
    throw new Error(
      "--key: The stack's state is sealed with another key, which cannot be changed. Deploy a new stack with this one, and move the clusters there.",
    );
}

/** `outputs` is empty if there is no stack yet. */
export function optionsFor(outputs: Outputs, wishes: Wishes): StackOptions {
  const before = deployedSettings(outputs);
  const unknown = Object.keys(before).filter((key) => !OPTION_KEYS.some((known) => known === key));
  if (unknown.length > 0)
    throw new Error(
      `A newer Keelson deployed this stack, with ${unknown.map(flagOf).join(' and ')}. Use that one.`,
    );
  const unset = keysToUnset(wishes);
  const isMeant = (...keys: string[]): boolean =>
    wishes.reset === true || keys.some((key) => unset.includes(key));
  const options = readOptions((key) => wishes[key] ?? (isMeant(key) ? undefined : before[key]), flagOf);
  if (!outputs.Settings) refuseForgetting(outputs, options, isMeant);
  refuseLosingState(outputs, before, options);
  return options;
}

/** One line for each option that either has, marked as in a plan. */
export function compareSettings(
  before: Settings,
  options: StackOptions,
): { lines: string[]; differs: boolean } {
  const after: Settings = settingsOf(options);
  const spell = (key: string, value: unknown): string =>
    value === true ? flagOf(key) : `${flagOf(key)} ${value}`;
  const lines = OPTION_KEYS.flatMap((key) => {
    const [old, now] = [before[key], after[key]];
    if (String(old) === String(now)) return old ? `  ${spell(key, old)}` : [];
    return [...(old ? [`- ${spell(key, old)}`] : []), ...(now ? [`+ ${spell(key, now)}`] : [])];
  });
  return { lines, differs: lines.some((line) => !line.startsWith(' ')) };
}
