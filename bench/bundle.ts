import { readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { Command } from 'commander';
import { print, table } from '../cli/terminal/output.ts';
import { homeAt } from '../infra/embedded/home.ts';
import { runningEngine, stopEngine } from '../infra/embedded/launcher.ts';
import { ARCH } from '../infra/lab/layout.ts';
import { QUICK_KUBERNETES_VERSION } from '../infra/lab/shape.ts';
import { CLI } from './contenders/keelson.ts';
import { Site } from './site.ts';

/** Pushes an image of one file that does not compress, to fill the bundle up. */
const BALLAST = `
head -c "$1"M /dev/urandom >random && tar -cf layer.tar random && rm random
printf '{"architecture":"%s","os":"linux","rootfs":{"type":"layers","diff_ids":["sha256:%s"]}}' "$2" "$(sha256sum layer.tar | head -c 64)" >config.json
echo '[{"Config":"config.json","Layers":["layer.tar"]}]' >manifest.json
tar -cf image.tar --remove-files manifest.json config.json layer.tar
skopeo copy --quiet --dest-tls-verify=false docker-archive:image.tar "docker://$3" && rm image.tar`;
const BALLAST_MEBIBYTES = 560;

export const bundle = new Command('bundle')
  .description(
    "Builds one node from a bundle of a gigabyte, and reads the engine's peak memory. It needs skopeo.",
  )
  .action(async () => {
    const site = await Site.open(0, QUICK_KUBERNETES_VERSION, { controlPlanes: 1 });
    const { registry, mirror, specPath } = site.lab;
    const [home, file, image] = [
      homeAt(join(site.folder, 'home')),
      join(site.folder, 'bundle'),
      `${registry}/ballast:1`,
    ];
    const timed = async (...args: string[]): Promise<string> => {
      const startedAt = performance.now();
      await site.exec('env', `KEELSON_HOME=${home.directory}`, process.execPath, CLI, ...args);
      return ((performance.now() - startedAt) / 1000).toFixed(1);
    };
    const peak = async (): Promise<string> => {
      const status = await readFile(`/proc/${(await runningEngine(home))?.pid}/status`, 'utf8');
      return ((Number(/VmHWM:\s+(\d+)/.exec(status)?.[1]) * 1024) / 1e6).toFixed(0);
    };
    try {
      await site.exec('bash', '-ec', BALLAST, 'ballast', String(BALLAST_MEBIBYTES), ARCH, image);
      const rows = [
        [
          'bundle create, s',
          await timed(
            'bundle',
            'create',
            '-f',
            specPath,
            '--from',
            mirror,
            '--arch',
            ARCH,
            '--image',
            image,
            '-o',
            file,
          ),
        ],
        ['Its size, MB', ((await stat(file)).size / 1e6).toFixed(0)],
        ['bundle upload, s', await timed('bundle', 'upload', 'lab', file)],
        ["The engine's peak by then, MB", await peak()],
        ['up --bundle, s', await timed('up', '--yes', '-f', specPath, '--bundle', file)],
        ["The engine's peak by then, MB", await peak()],
      ];
      print(table([['', 'MEASURED'], ...rows]));
    } finally {
      await stopEngine(home, { force: true });
      await site.close();
    }
  });
