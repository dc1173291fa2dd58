import { secondsOf } from '../../shared/base/duration.ts';

export function choiceOf<Choice extends string>(
  option: string,
  given: string,
  choices: readonly Choice[],
): Choice {
  const choice = choices.find((each) => each === given);
  if (!choice) throw new Error(`${option} ${given}: choose one of ${choices.join(', ')}.`);
  return choice;
}

/** In seconds. */
export function durationOf(option: string, given: string | undefined): number | undefined {
  const seconds = given === undefined ? undefined : secondsOf(given);
  if (Number.isNaN(seconds)) throw new Error(`${option} ${given}: write a duration such as 30m, 8h or 90d.`);
  return seconds;
}

/** Of an option that may be repeated, or have commas. */
export function listOf(given: string[] | undefined): string[] | undefined {
  return given?.flatMap((text) => text.split(',')).map((text) => text.trim());
}
