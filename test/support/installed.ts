import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { hostCommand } from '../../infra/lab/index.ts';
import { launch, on, succeeded } from './lab.ts';

/** Node and the built package, at a path that needs quoting. */
export async function copyKeelsonTo(host) {
  const query = '#dynalite, #dynalite *, #classic-level, #classic-level *';
  const modules = JSON.parse(execFileSync('npm', ['query', query], { maxBuffer: 1e8 })).map(
    ({ location }) => location,
  );
  const input = execFileSync(
    'tar',
    ['-c', 'package.json', 'dist', ...modules, '-C', join(process.execPath, '..'), 'node'],
    { maxBuffer: 1e9 },
  );
  const { file, args } = hostCommand(host, [
    'sh',
    '-c',
    'mkdir "$0" && tar -xC "$0" && chmod -R a+rX "$0"',
    '/srv/my 100% $own',
  ]);
  succeeded(await launch(file, args, { input }).done);
  await on(
    host,
    `printf '#!/bin/sh\\nd=$(echo /srv/my*)\\nexec "$d/node" "$d/dist/keelson.js" "$@"\\n' | install /dev/stdin /usr/local/bin/keelson`,
  );
}
