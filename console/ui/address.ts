// What a page shows is in its address, as in `#/?q=env%3Dprod&sort=Health`, so that it can be shared and Back works.
import { useSyncExternalStore } from 'react';

const CHANGE = 'hashchange';

function subscribe(listener: () => void): () => void {
  addEventListener(CHANGE, listener);
  return () => removeEventListener(CHANGE, listener);
}

function useAddress(): [path: string, query: string] {
  const [path = '', query = ''] = useSyncExternalStore(subscribe, () => location.hash)
    .slice(1)
    .split('?');
  return [path || '/', query];
}

/** It tells its listeners at once, where the browser would be too late for a field that is being typed in. */
function navigate(address: string, { replace }: { replace?: boolean } = {}): void {
  history[replace ? 'replaceState' : 'pushState'](null, '', `#${address}`);
  dispatchEvent(new HashChangeEvent(CHANGE));
}

/** For the router. */
export function usePath(): [string, typeof navigate] {
  return [useAddress()[0], navigate];
}

type Changes = Record<string, string | number | undefined>;

/** An empty value leaves the address. `replace` makes no step for Back, as is right while typing. */
export function useQueryParameters(): [
  URLSearchParams,
  (changes: Changes, options?: { replace?: boolean }) => void,
] {
  const [path, query] = useAddress();
  const change = (changes: Changes, options?: { replace?: boolean }): void => {
    const all = Object.entries({ ...Object.fromEntries(new URLSearchParams(query)), ...changes });
    const next = new URLSearchParams(
      all.flatMap(([name, value]) => (value === undefined || value === '' ? [] : [[name, `${value}`]])),
    );
    navigate(next.size > 0 ? `${path}?${next}` : path, options);
  };
  return [new URLSearchParams(query), change];
}
