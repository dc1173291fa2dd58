import type { Cluster } from '../../../shared/model/cluster.ts';

/**
 * Lambda gives each batch a process of its own, which this is wide enough for. An embedded home runs 40 batches in
 * one, where handshakes that wait for the processor would time out, and healthy clusters be taken for unreachable.
 */
const CAPACITY = 500;
/** A check dials at most 50 hosts at once, and however small the cluster, it takes some of the processor. */
const WEIGHT = { least: 12, most: 50 };

/** Limits the checks that one process has under way. They pass in the order in which they came. */
export class CheckGate {
  private free = CAPACITY;
  private readonly waiting: { weight: number; enter(): void }[] = [];

  async pass<Result>(
    { nodeCount }: Pick<Cluster, 'nodeCount'>,
    check: () => Promise<Result>,
  ): Promise<Result> {
    const weight = Math.min(Math.max(nodeCount, WEIGHT.least), WEIGHT.most);
    await new Promise<void>((enter) => {
      this.waiting.push({ weight, enter });
      this.admit();
    });
    try {
      return await check();
    } finally {
      this.free += weight;
      this.admit();
    }
  }

  private admit(): void {
    for (let next = this.waiting[0]; next && next.weight <= this.free; next = this.waiting[0]) {
      this.waiting.shift();
      this.free -= next.weight;
      next.enter();
    }
  }
}
