// Adds to a build what only the package needs. npm runs this before it packs, and when it installs from Git.
import './setup.mjs';
import { existsSync, writeFileSync } from 'node:fs';
import { licenceNotices } from './notices.mjs';
import { buildTypes } from './types.mjs';

const NOTICES = 'dist/THIRD-PARTY-NOTICES.txt';

// A build empties dist/, and this file is written last.
if (!existsSync(NOTICES)) {
  buildTypes('dist/types');
  writeFileSync(NOTICES, licenceNotices());
}
