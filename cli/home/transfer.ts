import { open, readFile, rm } from 'node:fs/promises';
import { connect } from '../connect.ts';
import { type RunOptions, seeThrough } from '../executions/see-through.ts';
import { confirmQuestion, print, printJson, tell } from '../terminal/output.ts';
import { openExport, sealExport } from './export-file.ts';
import { type PassphraseOptions, readPassphrase } from './passphrase.ts';

export async function exportCluster(
  name: string,
  options: PassphraseOptions & RunOptions & { output: string },
): Promise<void> {
  const { output } = options;
  const passphrase = await readPassphrase(options);
  if (!options.yes)
    await confirmQuestion(`This home will stop managing ${name}, which keeps running. Go on?`);
  // Opened first, so that a path that cannot be written does not leave the cluster without a home.
  const file = await open(output, 'wx', 0o600);
  try {
    await file.writeFile(sealExport(name, await (await connect()).exportCluster(name), passphrase));
    await file.sync();
  } catch (error) {
    await rm(output);
    throw error;
  } finally {
    await file.close();
  }
  if (options.json) printJson({ cluster: name, file: output });
  else print(output);
  tell(
    `Nothing manages ${name} until you run 'keelson import -f ${output}' against its new home, or this one.`,
  );
}

export async function importCluster(
  options: PassphraseOptions & RunOptions & { file: string },
): Promise<void> {
  const { cluster, archive } = openExport(
    await readFile(options.file, 'utf8'),
    await readPassphrase(options),
  );
  const client = await connect({ dials: true });
  const started = await client.importCluster(cluster, archive);
  tell(`${cluster} now belongs to this home. Checking its hosts.`);
  await seeThrough(client, started, options, async () => {
    const { plan } = await client.execution(cluster, started.id);
    if (plan?.skipped?.length) for (const note of plan.notes) tell(note);
    return `${cluster} is imported.`;
  });
}
