// Scripts that make a lab host awkward. They are other people's, and are kept outside the repository.
import { existsSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { on } from '../lab.ts';

const AWKWARD = fileURLToPath(new URL('../../../../shared/data/awkward-hosts', import.meta.url));

export const makeAwkward = (host, name) => on(host, readFileSync(`${AWKWARD}/${name}.sh`, 'utf8'));
export const hasScripts = existsSync(AWKWARD);
export const needsScripts = ({ skip }) => skip(!hasScripts, `needs the scripts in ${AWKWARD}`);
