import { repeated, reporting, starting } from '../program/define.ts';

export function defineRepair(): void {
  starting('reconcile <name>', 'repair drift from the last applied spec now')
    .example('Put back what was changed by hand', 'keelson reconcile edge-1')
    .action(async (name, options) => (await import('./repair.ts')).reconcile(name, options));

  reporting('suspend <name>', "stop the schedule's checks and repairs of a cluster")
    .option('--node <name>', 'instead, keep repairs off this node; repeatable', repeated)
    .example('Keep the schedule off a cluster', 'keelson suspend edge-1')
    .example('Work on one node undisturbed', 'keelson suspend edge-1 --node w1')
    .action(async (name, options) => (await import('./repair.ts')).suspend(name, options));

  reporting('resume <name>', 'undo suspend, or go on after recurring repairs have halted')
    .option('--node <name>', 'instead, take this node off hold; repeatable', repeated)
    .example('Let the schedule repair it again', 'keelson resume edge-1')
    .example('Take one node off hold', 'keelson resume edge-1 --node w1')
    .action(async (name, options) => (await import('./repair.ts')).resume(name, options));
}
