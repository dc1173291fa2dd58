// Where `keelson artifacts` reads from.
import { messageOf, TransientError } from '../../shared/base/errors.ts';
import { mirrored } from '../../shared/host/artifacts.ts';
import type { Spec } from '../../shared/spec/schema.ts';
import { tell } from '../terminal/output.ts';

/** Calls `read` with a spec whose mirror is the source to use for this upstream URL. */
export type FromSource = <Result>(url: string, read: (spec: Spec) => Promise<Result>) => Promise<Result>;

function withMirror(spec: Spec, mirror: string | undefined): Spec {
  return { ...spec, artifacts: { ...spec.artifacts, mirror } };
}

/** Without a mirror, upstream. */
export function onlyFrom(spec: Spec, mirror: string | undefined): FromSource {
  return (_, read) => read(withMirror(spec, mirror));
}

/** The spec's mirror may be the one that is being filled, and out of this machine's reach. */
export function mirrorThenUpstream(spec: Spec): FromSource {
  let isReachable = true;
  return async (url, read) => {
    if (isReachable && mirrored(url, spec.artifacts.mirror) !== url) {
      try {
        return await read(spec);
      } catch (error) {
        if (isReachable) tell(`${messageOf(error).split('\n')[0]} Trying upstream.`);
        if (error instanceof TransientError) isReachable = false;
      }
    }
    return read(withMirror(spec, undefined));
  };
}
