import { cpus } from 'node:os';

export interface Sample {
  seconds: number;
  /** Summed over the machine's cores, and over everything that ran on them. */
  busySeconds: number;
  /** Seconds by step. Steps may overlap. */
  steps: Record<string, number>;
}

function busyMs(): number {
  return cpus().reduce((sum, { times: { user, nice, sys, irq } }) => sum + user + nice + sys + irq, 0);
}

export class Stopwatch {
  private readonly busyAtStart = busyMs();
  readonly steps: Record<string, number> = {};
  private readonly started = performance.now();

  async step<Result>(name: string, work: () => Promise<Result>): Promise<Result> {
    const started = performance.now();
    const result = await work();
    this.steps[name] = (performance.now() - started) / 1000;
    return result;
  }

  stop(): Sample {
    const seconds = (performance.now() - this.started) / 1000;
    return { seconds, busySeconds: (busyMs() - this.busyAtStart) / 1000, steps: this.steps };
  }
}
