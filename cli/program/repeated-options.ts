import type { Command } from 'commander';
import { repeated, withDescendants } from './define.ts';

/** Commander keeps the last value of an option and drops the others. Call this once every option is defined. */
export function refuseRepeatedOptions(program: Command): Command {
  for (const command of withDescendants(program)) {
    for (const option of command.options) {
      const { parseArg } = option;
      if (!(option.required || option.optional) || option.variadic || parseArg === repeated) continue;
      option.argParser((value, previous) => {
        if (command.getOptionValueSource(option.attributeName()) === 'cli')
          command.error(`error: option '${option.flags}' takes one value, and was given more than once`);
        return parseArg ? parseArg(value, previous) : value;
      });
    }
  }
  return program;
}
