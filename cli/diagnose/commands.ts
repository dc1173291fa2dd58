import { repeated, reporting } from '../program/define.ts';

export function defineDiagnose(): void {
  reporting('diagnose <name>', "collect the units' status and journals, without secrets")
    .option('--node <name>', 'only from this node; repeatable', repeated)
    .option('-o, --output <folder>', 'write a file for each host, instead of printing')
    .option('--archive <file>', "write one .tar.gz for a bug report, with events, system pods' logs and more")
    .example('See what is wrong on one node', 'keelson diagnose edge-1 --node w1')
    .example('Collect every host into a folder', 'keelson diagnose edge-1 -o report')
    .example('Write one archive for a bug report', 'keelson diagnose edge-1 --archive report.tar.gz')
    .action(async (name, options) => (await import('./diagnose.ts')).diagnose(name, options));
}
