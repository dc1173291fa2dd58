import { Group, Title } from '@mantine/core';
import { useDocumentTitle } from '@mantine/hooks';
import { type ReactNode, useEffect, useRef } from 'react';
import { clusterLink } from './links.ts';

interface PageProps {
  title: string;
  /** The clusters between the fleet and this page. The fleet itself has no trail. */
  trail?: string[];
  badge?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export function Page({ title, trail, badge, actions, children }: PageProps): ReactNode {
  useDocumentTitle([title, ...(trail ?? []), 'Keelson'].join(' · '));
  const heading = useRef<HTMLHeadingElement>(null);
  // No document loads between pages, so the keyboard and a screen reader have to be brought to the new one.
  useEffect(() => {
    heading.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, []);
  return (
    <main className="page">
      <Group justify="space-between" mih={36}>
        <Group gap="sm">
          {trail && (
            <nav className="trail" aria-label="Breadcrumbs">
              <a href="#/">Fleet</a>
              {trail.map((name) => (
                <a key={name} href={clusterLink(name)}>
                  {name}
                </a>
              ))}
            </nav>
          )}
          <Title order={1} fz={20} ref={heading} tabIndex={-1}>
            {title}
          </Title>
          {badge}
        </Group>
        <Group gap="xs">{actions}</Group>
      </Group>
      {children}
    </main>
  );
}

export function Panel({
  title,
  aside,
  children,
}: {
  title: string;
  aside?: ReactNode;
  children: ReactNode;
}): ReactNode {
  return (
    <section className="panel" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {aside}
      </header>
      {children}
    </section>
  );
}

/** Those without a value are left out. */
export function Facts({ facts }: { facts: Record<string, ReactNode> }): ReactNode {
  return (
    <dl className="facts">
      {Object.entries(facts)
        .filter(([, value]) => value || value === 0)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
