// Loopback is open to every user of the machine, and to every page in their browsers.
import { timingSafeEqual } from 'node:crypto';
import type { MiddlewareHandler } from 'hono';
import { secureHeaders } from 'hono/secure-headers';
import { sha256 } from '../../shared/base/digest.ts';
import { ApiError } from '../../shared/contract/client.ts';

function forbidden(message: string): ApiError {
  return new ApiError(403, { code: 'Forbidden', message });
}

/** A name that an attacker's DNS has pointed at loopback arrives as the host. */
export const sameOrigin: MiddlewareHandler = async (c, next) => {
  const { host, hostname } = new URL(c.req.url);
  if (!['127.0.0.1', 'localhost'].includes(hostname))
    throw forbidden('The console answers only on loopback.');
  if ((c.req.header('origin') ?? `http://${host}`) !== `http://${host}`)
    throw forbidden('The console answers only its own pages.');
  await next();
};

/** A header and not a cookie, which a browser would also send to another user's server on another port. */
export function bearerOf(token: string): MiddlewareHandler {
  const expected = Buffer.from(sha256(`Bearer ${token}`));
  return async (c, next) => {
    if (!timingSafeEqual(Buffer.from(sha256(c.req.header('authorization') ?? '')), expected))
      throw new ApiError(401, {
        code: 'Unauthenticated',
        message: "Open the link that 'keelson console' printed.",
      });
    c.header('cache-control', 'no-store');
    await next();
  };
}

export const pageHeaders: MiddlewareHandler = secureHeaders({
  strictTransportSecurity: false,
  xFrameOptions: 'DENY',
  contentSecurityPolicy: {
    defaultSrc: ["'none'"],
    scriptSrc: ["'self'"],
    // The UI library sets its theme in style elements.
    styleSrc: ["'self'", "'unsafe-inline'"],
    imgSrc: ["'self'", 'data:'],
    connectSrc: ["'self'"],
    baseUri: ["'none'"],
    formAction: ["'none'"],
    frameAncestors: ["'none'"],
  },
});

const ACTIONS =
  /^\/v1\/(rollouts\/[\w-]+|clusters\/[\w.-]+\/(check|reconcile|maintain|snapshots(\/list)?|diagnose|kubeconfig|generations\/\d+\/spec|executions\/[\w-]+\/cancel))$/;

/** The page gets no more of the user's rights than it has buttons for. */
export function requireForwarded(method: string, path: string): void {
  if (method !== 'GET' && !(method === 'POST' && ACTIONS.test(path)))
    throw forbidden('The console does not do that. Use the command line.');
}
