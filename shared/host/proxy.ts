import { bypassesProxy } from '../base/proxy/no-proxy.ts';
import { hostOf } from '../base/proxy/url.ts';
import type { Spec } from '../spec/schema.ts';

/**
 * The proxy variables for what downloads on a host. They name no node, so adding one restarts no other.
 * curl reads no ranges before 7.86, so the host of `curlTarget` is spelled out where a range holds it.
 */
export function proxyEnvironment({ proxy }: Spec, curlTarget?: string): string[] {
  if (!proxy.http_proxy && !proxy.https_proxy) return [];
  const ranges = proxy.no_proxy.filter((entry) => entry.includes('/')).join(',');
  const target = curlTarget && URL.canParse(curlTarget) ? new URL(curlTarget) : undefined;
  const inRange = target && bypassesProxy(target, ranges) ? [hostOf(target)] : [];
  const variables = {
    http_proxy: proxy.http_proxy,
    https_proxy: proxy.https_proxy,
    no_proxy: ['localhost', '127.0.0.1', ...proxy.no_proxy, ...inRange].join(','),
  };
  return Object.entries(variables).flatMap(([name, value]) =>
    value ? [`${name}=${value}`, `${name.toUpperCase()}=${value}`] : [],
  );
}
