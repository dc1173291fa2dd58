import fc from 'fast-check';
import { afterAll, describe, expect, it } from 'vitest';
import { formatHoldings } from '../../../cli/node/format-holdings.ts';
import { currentNodeFault } from '../../../functions/steps/hosts/read-holdings.ts';
import { parseHoldings } from '../../../shared/host/holdings.ts';
import { heldHostSchema } from '../../../shared/model/held-host.ts';
import { hostileLine, SEEDED } from '../../support/fixtures.ts';
import { recordOf, specAt, TestHome } from '../../support/home.ts';
import { closedPort } from '../../support/loopback.ts';

const home = await TestHome.open();
const spec = specAt(await closedPort());
afterAll(() => home.close());

const PINNED = recordOf('n1').hostKey;
const FOUND = { stamp: 'abc', owner: 'id-1 n1 keys edge', epoch: '7 3', role: 'etcd', running: 'etcd' };

function held(changes = {}, hostKey = PINNED) {
  const lines = Object.entries({ ...FOUND, ...changes }).map(([tag, value]) => `::${tag}:: ${value}`);
  return parseHoldings(lines.join('\n'), hostKey);
}

describe('what a host holds', () => {
  it('is shown with its cluster, roles, data and units', () => {
    const shown = formatHoldings('w2', held({ etcd: '/srv/var/lib/etcd', backup: 'a.backup' }).holdings);
    expect(shown).toMatch(/Cluster +edge \(id id-1, generation 3\)\n +Node +n1\n +Roles +etcd\n/);
    expect(shown).toMatch(/data +in \/srv\/var\/lib\/etcd\n +Backups +1 backup\n +Running +etcd\n/);
    expect(shown).toContain('keelson recover');
  });

  it('has another mark on another machine, or once anything shown has changed', () => {
    const changes = [
      { owner: 'id-2 n1 keys edge' },
      { owner: 'id-1 n2 keys edge' },
      { epoch: '7 4' },
      { role: 'worker' },
      { etcd: '/var/lib/etcd' },
      { backup: 'a.backup' },
      { running: 'kubelet' },
    ];
    const all = [held(), held({}, 'SHA256:other'), ...changes.map((change) => held(change))];
    expect(new Set(all.map(({ holdings }) => holdings.mark)).size).toBe(all.length);
  });

  it('keeps the mark that was confirmed while it is cleaned', () => {
    const { mark } = held().holdings;
    expect(held({ owner: `reset-${mark} n1 none edge`, role: 'worker' }).holdings).toMatchObject({
      mark,
      isPartlyReset: true,
    });
  });

  it('can be stored and shown whatever its files say', () => {
    const property = fc.property(hostileLine, hostileLine, (owner, epoch) => {
      const stored = heldHostSchema.parse(JSON.parse(JSON.stringify(held({ owner, epoch }))));
      expect(formatHoldings('w2', stored.holdings)).toContain('Cluster');
    });
    fc.assert(property, SEEDED);
  });
});

describe('a reset', () => {
  it('is refused for a node of any cluster of this home, and not for a host that lost its name', async () => {
    const { id } = await home.seed('mine', spec);
    const remedyFor = async (owner, hostKey, address) =>
      (await currentNodeFault(home.store, held({ owner }, hostKey), address))?.remedy;

    expect(await remedyFor(`${id} n1 keys mine`, PINNED, 'elsewhere')).toContain("'keelson destroy mine'");
    expect(await remedyFor(`${id} n1 keys mine`, 'SHA256:new', 'n1')).toContain("'keelson up'");
    expect(await remedyFor('', PINNED, 'elsewhere')).toContain("'keelson up'");
    expect(await remedyFor(`${id} n1 keys mine`, 'SHA256:old', 'elsewhere')).toBeUndefined();
    expect(await remedyFor(`${id} removed keys mine`, 'SHA256:old', 'elsewhere')).toBeUndefined();
    expect(await remedyFor('other-id n1 keys mine', PINNED, 'n1')).toBeUndefined();
  });

  it('needs a node of the spec, and a mark that can be one', async () => {
    const request = (fields) => home.client.resetNode('lost', { spec, node: 'n1', ...fields });
    await expect(request({ node: 'n9' })).rejects.toThrow('The spec has no node "n9"');
    await expect(request({ mark: 'yes' })).rejects.toMatchObject({ status: 400 });
  });

  it('names a host that does not answer, and puts no cluster on record', async () => {
    const { failure } = await home.ended(home.client.resetNode('lost', { spec, node: 'N1' }));

    expect(failure).toMatchObject({
      step: 'See what the host holds',
      message: expect.stringMatching(/^n1 /),
    });
    expect(await home.store.clusters.get('lost')).toBeUndefined();
  });
});
