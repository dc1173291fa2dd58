// The background process that a command starts when its home has none.
import { writeSync } from 'node:fs';
import { messageOf } from '../../shared/base/errors.ts';
import { currentHome, EXIT_HOME_TAKEN, REFUSAL_DESCRIPTOR } from './home.ts';
import { serveHome } from './server.ts';
import { HomeTakenError } from './storage/lock.ts';

try {
  await serveHome(currentHome(), { permanent: false });
} catch (error) {
  if (error instanceof HomeTakenError) process.exit(EXIT_HOME_TAKEN);
  console.error(messageOf(error));
  try {
    writeSync(REFUSAL_DESCRIPTOR, messageOf(error));
  } finally {
    process.exit(1);
  }
}
