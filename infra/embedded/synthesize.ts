import { App, Stack } from 'aws-cdk-lib';
import { Role } from 'aws-cdk-lib/aws-iam';
import { Function as LambdaFunction } from 'aws-cdk-lib/aws-lambda';
import type { CfnStateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import { MACHINE_NAMES } from '../../workflows/workflows.ts';
import { createMachine, type FunctionOf } from '../machines.ts';
import { FUNCTION_ARN_PREFIX } from './function-arns.ts';
import { parseDefinition } from './interpreter/language/parse.ts';

/** The definitions for the interpreter. It runs at build time, so that an embedded home never loads CDK. */
export function synthesizeMachines(): Record<string, unknown> {
  const stack = new Stack(new App(), 'Embedded');
  const role = Role.fromRoleName(stack, 'Role', 'unused', { mutable: false });
  const functionOf: FunctionOf = (step) =>
    LambdaFunction.fromFunctionAttributes(stack, `${step}-${stack.node.children.length}`, {
      functionArn: FUNCTION_ARN_PREFIX + step,
      skipPermissions: true,
    });
  const definitionOf = (name: (typeof MACHINE_NAMES)[number]): unknown => {
    const machine = createMachine(stack, name, functionOf, { role }).node.defaultChild as CfnStateMachine;
    const definition: unknown = JSON.parse(stack.resolve(machine.definitionString));
    // The build fails on what the interpreter would refuse.
    parseDefinition(name, definition);
    return definition;
  };
  return Object.fromEntries(MACHINE_NAMES.map((name) => [name, definitionOf(name)]));
}
