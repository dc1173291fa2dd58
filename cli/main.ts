import { messageOf } from '../shared/base/errors.ts';
import { keelson } from './definitions/keelson.ts';
import { adviseOnMissingSpec } from './missing-spec.ts';

// As in `keelson list | head -1`.
process.stdout.on('error', () => process.exit(1));

adviseOnMissingSpec(keelson);

try {
  await keelson.parseAsync();
} catch (error) {
  (await import('./output.ts')).tellError(messageOf(error));
  process.exitCode = 1;
}
