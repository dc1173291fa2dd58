export interface Sample {
  seconds: number;
  /** Seconds by step. Steps may overlap. */
  steps: Record<string, number>;
}

export class Stopwatch {
  readonly steps: Record<string, number> = {};
  private readonly started = performance.now();

  async step<Result>(name: string, work: () => Promise<Result>): Promise<Result> {
    const started = performance.now();
    const result = await work();
    this.steps[name] = (performance.now() - started) / 1000;
    return result;
  }

  stop(): Sample {
    return { seconds: (performance.now() - this.started) / 1000, steps: this.steps };
  }
}
