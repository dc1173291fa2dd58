import { ActionIcon, useComputedColorScheme, useMantineColorScheme } from '@mantine/core';
import { useColorScheme } from '@mantine/hooks';
import type { ReactNode } from 'react';
import type { HomeInfo } from '../../shared/contract/console.ts';
import { usePath } from './address.ts';

const VIEWS = {
  Fleet: '/',
  'Needs attention': '/attention',
  Rollouts: '/rollouts',
  Versions: '/versions',
  Sites: '/sites',
};

function SchemeToggle(): ReactNode {
  const { setColorScheme } = useMantineColorScheme();
  const system = useColorScheme();
  const other = useComputedColorScheme() === 'dark' ? 'light' : 'dark';
  return (
    <ActionIcon
      variant="default"
      aria-label={`Switch to ${other}`}
      title={`Switch to ${other}`}
      // Switching back follows the system again.
      onClick={() => setColorScheme(other === system ? 'auto' : other)}
    >
      <svg width="16" height="16" viewBox="0 0 16 16" aria-hidden="true">
        <circle cx="8" cy="8" r="6" fill="none" stroke="currentColor" strokeWidth="1.5" />
        <path d="M8 2a6 6 0 0 1 0 12z" fill="currentColor" />
      </svg>
    </ActionIcon>
  );
}

export function TopBar({ home }: { home?: HomeInfo }): ReactNode {
  const [path] = usePath();
  const place = home && URL.canParse(home.location) && new URL(home.location).host;
  return (
    <header className="top-bar">
      <a className="brand" href="#/">
        <img src="icon.svg" width="26" height="26" alt="" />
        Keelson
      </a>
      <nav aria-label="Views">
        {Object.entries(VIEWS).map(([title, to]) => (
          <a key={to} href={`#${to}`} aria-current={to === path ? 'page' : undefined}>
            {title}
          </a>
        ))}
      </nav>
      {home && (
        <span className="dimmed" title={home.location}>
          {place || 'Embedded home'} · v{home.version}
        </span>
      )}
      <SchemeToggle />
    </header>
  );
}
