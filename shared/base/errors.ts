/** The state machines retry by these names. */
export const ERROR_NAMES = {
  permanent: 'Keelson.Failed',
  transient: 'Keelson.Transient',
  pending: 'Keelson.Pending',
  busy: 'Keelson.Busy',
  handedOver: 'Keelson.HandedOver',
} as const;

export interface Fault {
  host?: string;
  cause: string;
  /** Absent where the cause quotes another fault, with its remedy. */
  remedy?: string;
}

export function describeFault({ host, cause, remedy }: Fault): string {
  return `${host === undefined ? '' : `${host}: `}${cause}${remedy ? `\n  Next: ${remedy}` : ''}`;
}

const MAX_LISTED_FAULTS = 20;

/** Retrying will not help; someone has to act. */
export class PermanentError extends Error {
  override name: string = ERROR_NAMES.permanent;
  readonly faults: Fault[];

  constructor(fault: Fault | Fault[]) {
    const faults = [fault].flat();
    const unlisted = faults.length - MAX_LISTED_FAULTS;
    const lines = faults.slice(0, MAX_LISTED_FAULTS).map(describeFault);
    super([...lines, ...(unlisted > 0 ? [`... and ${unlisted} more`] : [])].join('\n'));
    this.faults = faults;
  }
}

/** May pass by itself, so the step is retried a few times. */
export class TransientError extends Error {
  override name: string = ERROR_NAMES.transient;

  constructor(readonly fault: Fault) {
    super(describeFault(fault));
  }
}

/** A detached host command is still running; the step is called again to collect it. */
export class PendingError extends Error {
  override name: string = ERROR_NAMES.pending;
}

/** Another execution holds the cluster's lock. */
export class BusyError extends Error {
  override name: string = ERROR_NAMES.busy;
}

/** A successor has the run now, so this execution ends without a result. */
export class HandedOver extends Error {
  override name: string = ERROR_NAMES.handedOver;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The faults behind an error that names them. Any other error is rethrown. */
export function faultsOf(error: unknown): Fault[] {
  if (error instanceof PermanentError) return error.faults;
  if (error instanceof TransientError) return [error.fault];
  throw error;
}

/** Whether an error is one that names its faults, as opposed to a bug. */
export function isExpected(error: unknown): error is PermanentError | TransientError {
  return error instanceof PermanentError || error instanceof TransientError;
}

export function refuse(faults: Fault[]): void {
  if (faults.length > 0) throw new PermanentError(faults);
}
