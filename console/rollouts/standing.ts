import type { StagedSummary, TargetState } from '../../shared/contract/staged.ts';
import { words } from '../ui/format.ts';
import type { Standing, Tone } from '../ui/tone.ts';

type State = StagedSummary['state'] | TargetState;

const TONES: Record<State, Tone> = {
  Pending: 'idle',
  Running: 'busy',
  Soaking: 'busy',
  Waiting: 'idle',
  AwaitingApproval: 'warn',
  Paused: 'idle',
  Halted: 'bad',
  Failed: 'bad',
  Passed: 'good',
  Succeeded: 'good',
  Skipped: 'idle',
  Cancelled: 'idle',
};

export function standingOf(state: State): Standing {
  return { tone: TONES[state], text: words(state) };
}
