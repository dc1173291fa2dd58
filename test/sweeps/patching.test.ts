import { expect, it, onTestFinished } from 'vitest';
import { initPid } from '../../infra/lab/hosts.ts';
import { powerOn, publishDebianPackages } from '../../infra/lab/index.ts';
import { underTraffic, website } from '../support/cluster/traffic.ts';
import { describeInLab, eventually, on, succeeded } from '../support/lab.ts';

const BOOT_ID = 'cat /proc/sys/kernel/random/boot_id';

/** Installs a package, and offers a newer one from a folder, which asks for a reboot as Debian's own do. */
function offerUpgrade(host, postinst) {
  return on(
    host,
    `mkdir -p /srv/offer /tmp/package/DEBIAN /tmp/package/etc && cd /tmp
    build() {
      printf 'Package: lab-fix\\nVersion: %s\\nArchitecture: all\\nMaintainer: nobody\\nDescription: a fix\\n' "$1" >package/DEBIAN/control
      echo "shipped with $1" >package/etc/lab-fix.conf && echo /etc/lab-fix.conf >package/DEBIAN/conffiles
      dpkg-deb --build package /srv/offer/lab-fix.deb >/dev/null
    }
    build 1 && dpkg --install /srv/offer/lab-fix.deb && echo edited >/etc/lab-fix.conf
    printf '#!/bin/sh\\n${postinst}\\n' >package/DEBIAN/postinst && chmod 755 package/DEBIAN/postinst && build 2
    cd /srv/offer
    { cat /tmp/package/DEBIAN/control; echo 'Filename: ./lab-fix.deb'; echo "Size: $(stat -c %s lab-fix.deb)"
      echo "SHA256: $(sha256sum <lab-fix.deb | cut -d ' ' -f 1)"; } >Packages
    echo 'deb [trusted=yes] file:/srv/offer ./' >/etc/apt/sources.list.d/offer.list`,
  );
}

const installed = (host) => on(host, 'echo $(dpkg-query --show lab-fix | cut -f 2) $(cat /etc/lab-fix.conf)');
const pending = async (me) =>
  (await me.keelson('status', 'lab', '--check')).stdout.match(/\w+(?=: It has to reboot)/g);

describeInLab('a virtual machine in a cluster', { controlPlanes: 1, workers: 1, vms: 1 }, (world) => {
  it('is patched and rebooted, while a Service loses no probe', async () => {
    const { me, lab } = world;
    me.spec.upgrade_strategy = { gates: [{ name: 'web', ready: 'deployment/web' }] };
    await me.up();
    // So that the reboot has pods to move.
    await me.kubectl('cordon', 'w1');
    await me.apply(...website(lab.images.busybox));
    await eventually(() => me.kubectl('rollout', 'status', 'deployment/web'), 600_000);
    await me.kubectl('uncordon', 'w1');
    expect(await me.kubectl('get', 'pods', '-l=app=web', '-o=jsonpath={..nodeName}')).toBe('v1 v1');
    // As a kernel's package does on Debian, it leaves no flag.
    await offerUpgrade('v1', 'touch /boot/vmlinuz-lab');
    const before = await on('v1', BOOT_ID);
    expect(await pending(me)).toBeNull();

    const result = await underTraffic(world, 'patch', () =>
      me.keelson('node', 'patch', 'lab', 'v1', '--yes'),
    );

    console.info(result.stderr);
    succeeded(result);
    expect(result.stderr).toMatch(/upgraded \d+ packages?; drained; rebooted; passed its gates/);
    expect(await on('v1', BOOT_ID)).not.toBe(before);
    expect(await installed('v1')).toBe('2 edited');
    expect(await me.kubectl('get', 'node/v1', '--no-headers')).toMatch(/ Ready /);
    expect(await pending(me)).toBeNull();
    await me.expectNoChanges();
  });
});

// These hosts share a kernel. Their systemd shuts down, and the test stands in for the firmware.
describeInLab('three control planes', { controlPlanes: 3, workers: 0 }, (world) => {
  function keepPowered(...hosts) {
    const starting = new Set();
    const timer = setInterval(() => {
      for (const host of hosts.filter((each) => !initPid(each) && !starting.has(each))) {
        starting.add(host);
        void powerOn(host).then(() => starting.delete(host));
      }
    }, 1000);
    onTestFinished(() => clearInterval(timer));
  }

  it('show a pending reboot, and are patched in turn, with a reboot where it is needed', async () => {
    const { me, lab } = world;
    await me.up();
    await me.apply(...website(lab.images.busybox));
    await Promise.all([
      offerUpgrade('c1', 'true'),
      offerUpgrade('c2', 'touch /run/reboot-required'),
      on('c3', 'touch /run/reboot-required'),
    ]);
    expect(await pending(me)).toEqual(['c3']);
    const boots = () => Promise.all(['c1', 'c2', 'c3'].map((host) => on(host, BOOT_ID)));
    const before = await boots();
    const unreached = await me.keelson('node', 'patch', 'lab', '--all', '--yes');
    expect(unreached.stderr).toMatch(/apt-get could not upgrade its packages\.\n.*404/);
    await publishDebianPackages();
    keepPowered('c2', 'c3');

    const result = await underTraffic(world, 'patch', () =>
      me.keelson('node', 'patch', 'lab', '--all', '--yes'),
    );

    console.info(result.stderr);
    succeeded(result);
    expect((await boots()).map((id, index) => id !== before[index])).toEqual([false, true, true]);
    expect([await installed('c1'), await installed('c2'), await pending(me)]).toEqual([
      '2 edited',
      '2 edited',
      null,
    ]);
  });

  it('are drained and uncordoned within the budget', async () => {
    const { me } = world;
    succeeded(await me.keelson('node', 'drain', 'lab', 'c1'));

    expect(await me.kubectl('get', 'pods', '-l=app=web', '-o=jsonpath={..nodeName}')).not.toContain('c1');
    expect((await me.keelson('node', 'drain', 'lab', 'c2')).stderr).toContain('At most 1 controlplane node');
    await me.expectNoChanges();
    succeeded(await me.keelson('node', 'uncordon', 'lab', 'c1'));
    expect(await me.kubectl('get', 'nodes')).not.toContain('SchedulingDisabled');
  });

  it('halt at a host that does not come back, and then keep their quorum whatever the budget', async () => {
    const { me } = world;
    me.spec.upgrade_strategy = { reboot_timeout: '60s', max_unavailable_controlplane: 2 };
    await me.up();
    const before = await on('c3', BOOT_ID);

    const halted = await me.keelson('node', 'reboot', 'lab', 'c2', 'c3', '--yes');
    const refused = await me.keelson('node', 'reboot', 'lab', 'c3', '--yes');

    expect(halted.stderr).toMatch(/c2 .*was not back in service within 60s/);
    expect(refused.stderr).toContain('etcd would lose its quorum: c2 is not healthy');
    expect(await on('c3', BOOT_ID)).toBe(before);
    await powerOn('c2');
    await eventually(async () => succeeded(await me.keelson('reconcile', 'lab')));
    expect(await me.kubectl('get', 'nodes')).not.toContain('SchedulingDisabled');
  });
});
