// Usage: node scripts/capture-release.mjs COMMIT
// Has a release build a cluster on simulated hosts, and keeps what it stored. Every key in it is made for this alone.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { DynamoDBDocumentClient, ScanCommand } from '@aws-sdk/lib-dynamodb';
import { buildSync } from 'esbuild';
import { Simulation } from '../../../bench/simulation/simulation.ts';
import { openExport } from '../../../cli/home/export-file.ts';
import { TABLE_NAME } from '../../../infra/embedded/database.ts';
import { homeAt } from '../../../infra/embedded/home.ts';
import { localClientConfig } from '../../../infra/embedded/sockets.ts';
import { releaseCli } from '../../versions/releases.ts';

const [commit = ''] = process.argv.slice(2);
const WITHOUT_BACKUPS = '8efeff0';
const passphrase = 'this export is test data';
const cli = await releaseCli(commit);
const release = dirname(dirname(cli));

/** The keys as that release seals them into its timer's script. */
function sealedKeysOf(archive: string): string | undefined {
  if (commit === WITHOUT_BACKUPS) return undefined;
  const script = ['shared/backup/script.ts', 'shared/host/backup-script.ts'].find((path) =>
    existsSync(join(release, path)),
  );
  const contents = `
    import { backupFunctions } from './${script}';
    import { unpackArchive } from './shared/store/archive.ts';
    const { generation, keys } = unpackArchive(${JSON.stringify(archive)});
    console.log(backupFunctions({ ...generation, keys, node: generation.spec.nodes[0] }));`;
  const { outputFiles } = buildSync({
    stdin: { contents, resolveDir: release },
    bundle: true,
    platform: 'node',
    format: 'esm',
    packages: 'external',
    loader: { '.sh': 'text' },
    write: false,
  });
  const options = { cwd: release, input: outputFiles[0]?.text, encoding: 'utf8' } as const;
  return /^sealed_keys='(.+)'$/m.exec(execFileSync(process.execPath, ['--input-type=module'], options))?.[1];
}

const scratch = mkdtempSync(join(tmpdir(), 'keelson-'));
const home = homeAt(join(scratch, 'home'));
const env = {
  PATH: process.env.PATH,
  HOME: scratch,
  KEELSON_HOME: home.directory,
  KEELSON_PASSPHRASE: passphrase,
};
const keelson = (...args: string[]): string =>
  execFileSync(process.execPath, [cli, ...args], { cwd: scratch, env, encoding: 'utf8' });

const simulation = new Simulation();
const engine = spawn(process.execPath, [cli, 'serve'], { env, stdio: 'ignore' });
const table = new DynamoDBClient(localClientConfig(home.tableSocket));
try {
  while (!existsSync(home.apiSocket)) await sleep(100);
  const spec = await simulation.addCluster('old', { nodes: 2, servers: 1 });
  writeFileSync(join(scratch, 'cluster.yml'), JSON.stringify(spec));
  keelson('up', '--yes');
  keelson('kubeconfig', 'old', '--output', 'kubeconfig');
  const { Items } = await DynamoDBDocumentClient.from(table).send(new ScanCommand({ TableName: TABLE_NAME }));
  keelson('export', 'old', '--yes', '--output', 'old.keelson');

  const exported = readFileSync(join(scratch, 'old.keelson'), 'utf8');
  const captured = {
    key: readFileSync(home.key, 'base64'),
    items: Items,
    passphrase,
    exported,
    sealedKeys: sealedKeysOf(openExport(exported, passphrase).archive),
  };
  writeFileSync(`test/shared/format/released/${commit}.json`, JSON.stringify(captured));
} finally {
  table.destroy();
  engine.kill();
  await Promise.all([once(engine, 'exit'), simulation.close()]);
  rmSync(scratch, { recursive: true });
}
