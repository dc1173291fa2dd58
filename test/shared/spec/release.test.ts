import { expect, it } from 'vitest';
import { unavailableCount } from '../../../shared/spec/budget.ts';
import { cidrContains, nthAddress } from '../../../shared/spec/cidr.ts';
import { resolveRelease } from '../../../shared/spec/versions.ts';
import { ONE_NODE, specOf } from './fixtures.ts';

it('keeps the previous Kubernetes version only while the spec names none', () => {
  const previous = resolveRelease(specOf(`${ONE_NODE}kubernetes_version: v1.31.2`));
  expect(resolveRelease(specOf(ONE_NODE), previous)).toEqual(previous);
  expect(resolveRelease(specOf(ONE_NODE)).versions.kubernetes).toBe('1.37.3');
  expect(resolveRelease(specOf(`${ONE_NODE}kubernetes_version: 1.32.0`), previous).versions.kubernetes).toBe(
    '1.32.0',
  );
});

it('takes images from the default registry, unless the spec names them', () => {
  const release = resolveRelease(
    specOf(`${ONE_NODE}private_registries: [{url: "http://r.example.com:5000/k8s/", is_default: true}]
system_images: {coredns: "example.com/dns:1"}
artifacts: {versions: {etcd: v3.5.16}}`),
  );
  expect(release.versions.etcd).toBe('3.5.16');
  expect(release.images).toEqual({
    pause: 'r.example.com:5000/k8s/pause:3.10.2',
    coredns: 'example.com/dns:1',
    haproxy: 'r.example.com:5000/k8s/library/haproxy:3.2.25-alpine',
  });
});

it.each([
  ['10%', 5, 1],
  ['10%', 29, 2],
  ['100%', 1000, 50],
  ['3', 10, 3],
])('lets %s of %i nodes be %i', (setting, total, count) => {
  expect(unavailableCount(setting, total)).toBe(count);
});

it('counts addresses across octets and within the range', () => {
  expect(nthAddress('192.168.0.0/16', 266)).toBe('192.168.1.10');
  expect(() => nthAddress('192.168.0.0/29', 10)).toThrow(RangeError);
  expect(cidrContains('10.0.0.0/8', 'node.example.com')).toBe(false);
});
