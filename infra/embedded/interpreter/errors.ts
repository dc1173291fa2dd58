/** The two fields by which the States Language reports a failure. */
export interface Failure {
  error?: string;
  cause?: string;
}

/** A failure inside an execution, which Retry and Catch may handle. */
export class StateError extends Error {
  override readonly name = 'StateError';

  constructor(readonly failure: Failure) {
    super(failure.cause ?? failure.error);
  }
}

/** A mistake in a definition that shows only on real data. Nothing catches it. */
export function runtimeError(cause: string): StateError {
  return new StateError({ error: 'States.Runtime', cause });
}

type ApiErrorName =
  | 'HomeFault'
  | 'ExecutionAlreadyExists'
  | 'ExecutionDoesNotExist'
  | 'InvalidArn'
  | 'InvalidDefinition'
  | 'InvalidExecutionInput'
  | 'InvalidName'
  | 'InvalidToken'
  | 'SerializationException'
  | 'StateMachineDoesNotExist'
  | 'UnknownOperationException'
  | 'ValidationException';

/** A refused request, under the name that Step Functions gives it. */
export class ApiError extends Error {
  constructor(
    override readonly name: ApiErrorName,
    message: string,
  ) {
    super(message);
  }
}
