import type { Context } from 'aws-lambda';
import type { DefinedFunction } from '../../../functions/runtime/definition.ts';
import { openServices } from './services.ts';

/** Makes a Lambda handler of a step. The build calls it in each step's entry point. */
export function stepHandler({
  name,
  handler,
}: DefinedFunction): (event: unknown, context: Context) => Promise<object> {
  const servicesFor = openServices(name);
  return (event, context) => handler(event, servicesFor(context));
}
