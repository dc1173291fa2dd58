// Loaded into `keelson serve`. It kills that process once before and once after each thing that a rollout stores or starts.
import { appendFileSync, readFileSync } from 'node:fs';
import { ClientRequest } from 'node:http';

const journal = process.env.CRASH_JOURNAL;
const passed = new Set(readFileSync(journal, 'utf8').split('\n'));

function reach(point) {
  if (passed.has(point)) return;
  appendFileSync(journal, `${point}\n`);
  process.kill(process.pid, 'SIGKILL');
}

/** The same for each try at the same thing, whatever ids and times it has. */
function pointOf(target, { Item, Key, name }) {
  if (target.endsWith('StartExecution')) return /-advance-/.test(name) ? undefined : `starting ${name}`;
  const pk = (Item ?? Key)?.pk.S ?? '';
  if (target.endsWith('DeleteItem')) return pk === 'ROLLOUTS' ? 'retiring it' : undefined;
  if (!target.endsWith('PutItem')) return undefined;
  if (pk.startsWith('RUNS#')) return `storing the run ${Item.sk.S}`;
  // The first versions are written by the request that starts it, which would have to be made again.
  if (pk === 'ROLLOUTS' && Item.version?.N > 1) return `noting ${Item.state.S}: ${Item.message?.S}`;
  if (!pk.startsWith('ROLLOUT#') || !Item.version) return undefined;
  const targets = Item.targets.L.map(({ M }) => [
    M.cluster.S,
    M.state?.S,
    M.order?.M.purpose.S,
    M.order?.M.version?.S,
    M.isClaimed && 'claimed',
  ]);
  return `noting ${targets.map((words) => words.filter(Boolean).join(' ')).join(', ')}`;
}

const { end } = ClientRequest.prototype;
ClientRequest.prototype.end = function (body, ...rest) {
  const target = this.getHeader('x-amz-target');
  const point = target && body && pointOf(target, JSON.parse(Buffer.from(body).toString()));
  if (point) {
    reach(`before ${point}`);
    this.once('response', () => reach(`after ${point}`));
  }
  return end.call(this, body, ...rest);
};
