const KEY = 'keelson-token';

/** Moves the token out of the address, where it would be bookmarked or shown on a shared screen. */
export function takeToken(route = '#/'): boolean {
  const token = /^#token=([\w-]+)$/.exec(location.hash)?.[1];
  if (!token) return false;
  history.replaceState(null, '', `${location.pathname}${route}`);
  localStorage.setItem(KEY, token);
  return true;
}

export function authorization(): string {
  return `Bearer ${localStorage.getItem(KEY) ?? ''}`;
}
