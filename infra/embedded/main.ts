// The background process that a command starts when its home has none.
import { messageOf } from '../../shared/errors.ts';
import { currentHome, EXIT_HOME_TAKEN } from './home.ts';
import { HomeTakenError } from './runtime.ts';
import { serveHome } from './server.ts';

async function main(): Promise<void> {
  await serveHome(currentHome(), { permanent: false });
}

// It is bundled as a script, which cannot await at its top level.
main().catch((error: unknown) => {
  if (error instanceof HomeTakenError) process.exit(EXIT_HOME_TAKEN);
  console.error(messageOf(error));
  process.exit(1);
});
