import { counted } from '../../shared/contract/counted.ts';
import './fleet.css';
import { Code, Group, Kbd, Pagination, TextInput } from '@mantine/core';
import { useHotkeys, useSessionStorage } from '@mantine/hooks';
import { useQuery } from '@tanstack/react-query';
import { type KeyboardEvent, type ReactNode, useMemo, useRef } from 'react';
import { listFleet } from '../api/client.ts';
import { Empty, Loaded } from '../ui/feedback.tsx';
import { clusterLink, go } from '../ui/links.ts';
import { Page } from '../ui/page.tsx';
import { Mark } from '../ui/status.tsx';
import { FleetTable } from './fleet-table.tsx';
import { GROUPS, type GroupName, type Order, type Row, rowOf, search, sorted } from './rows.ts';

const PAGE_SIZE = 50;

interface View {
  query: string;
  group: GroupName;
  order: Order;
  page: number;
}
const FIRST_VIEW: View = { query: '', group: 'Clusters', order: { by: 'Name', isReversed: false }, page: 1 };

function Tiles({
  rows,
  chosen,
  onChoose,
}: {
  rows: Row[];
  chosen: GroupName;
  onChoose(group: GroupName): void;
}): ReactNode {
  return (
    <div className="tiles">
      {(Object.keys(GROUPS) as GroupName[]).map((name) => {
        const size = rows.filter(GROUPS[name].has).length;
        return (
          <button
            type="button"
            key={name}
            className="panel tile"
            aria-pressed={name === chosen}
            onClick={() => onChoose(name === chosen ? 'Clusters' : name)}
          >
            <span className="status dimmed">
              {name !== 'Clusters' && <Mark tone={size > 0 ? GROUPS[name].tone : 'idle'} />}
              {name}
            </span>{' '}
            <strong>{size.toLocaleString('en')}</strong>
          </button>
        );
      })}
    </div>
  );
}

function Fleet({ rows }: { rows: Row[] }): ReactNode {
  // Kept, so that coming back from a cluster finds the list as it was left.
  const [view, setView] = useSessionStorage({
    key: 'keelson-fleet',
    defaultValue: FIRST_VIEW,
    getInitialValueInEffect: false,
  });
  const change = (changes: Partial<View>): void => setView({ ...view, page: 1, ...changes });
  const field = useRef<HTMLInputElement>(null);
  const panel = useRef<HTMLElement>(null);
  useHotkeys(['/', 'shift+/'].map((key) => [key, () => field.current?.focus()]));

  const { by, isReversed } = view.order;
  const ordered = useMemo(() => sorted(rows, { by, isReversed }), [rows, by, isReversed]);
  const found = search(ordered, view.query);
  const shown = found.filter(GROUPS[view.group].has);
  const pages = Math.ceil(shown.length / PAGE_SIZE);
  const page = Math.min(view.page, pages);

  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key === 'Escape') change({ query: '' });
    else if (event.key === 'Enter' && shown[0]) go(clusterLink(shown[0].cluster.name));
    else if (event.key === 'ArrowDown') panel.current?.querySelector<HTMLElement>('tbody a')?.focus();
    else return;
    event.preventDefault();
  };

  return (
    <>
      <Tiles rows={found} chosen={view.group} onChoose={(group) => change({ group })} />
      <section className="panel" ref={panel} aria-label="Clusters">
        <header>
          <TextInput
            ref={field}
            role="searchbox"
            aria-label="Search clusters"
            placeholder="Search names, labels, versions and states"
            rightSection={<Kbd size="xs">/</Kbd>}
            w={420}
            my={4}
            value={view.query}
            onChange={(event) => change({ query: event.currentTarget.value })}
            onKeyDown={onKeyDown}
          />
          <Group>
            <span className="dimmed" role="status">
              {shown.length < rows.length && `${shown.length.toLocaleString('en')} of `}
              {counted(rows.length, 'cluster')}
            </span>
            <Pagination
              size="sm"
              hideWithOnePage
              total={pages}
              value={page}
              onChange={(next) => change({ page: next })}
              getControlProps={(control) => ({ 'aria-label': `The ${control} page` })}
            />
          </Group>
        </header>
        {shown.length === 0 ? (
          <Empty>No cluster matches.</Empty>
        ) : (
          <FleetTable
            rows={shown.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE)}
            order={view.order}
            onOrder={(order) => change({ order })}
          />
        )}
      </section>
    </>
  );
}

export function FleetPage(): ReactNode {
  const fleet = useQuery({
    queryKey: ['live', 'fleet'],
    queryFn: async () => (await listFleet()).map((cluster) => rowOf(cluster)),
    refetchInterval: ({ state }) => ((state.data?.length ?? 0) > 100 ? 15_000 : 4000),
  });
  return (
    <Page title="Fleet">
      <Loaded query={fleet}>
        {(rows) =>
          rows.length > 0 ? (
            <Fleet rows={rows} />
          ) : (
            <div className="panel">
              <Empty>
                This home has no cluster yet. Write a spec with <Code>keelson init</Code>, and build it with{' '}
                <Code>keelson up</Code>.
              </Empty>
            </div>
          )
        }
      </Loaded>
    </Page>
  );
}
