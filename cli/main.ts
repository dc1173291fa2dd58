import { messageOf } from '../shared/base/errors.ts';
import { keelson } from './keelson.ts';
import { adviseOnMissingSpec } from './program/missing-spec.ts';

// As in `keelson list | head -1`.
process.stdout.on('error', () => process.exit(1));

adviseOnMissingSpec(keelson);

try {
  await keelson.parseAsync();
} catch (error) {
  (await import('./terminal/output.ts')).tellError(messageOf(error));
  process.exitCode = 1;
}
