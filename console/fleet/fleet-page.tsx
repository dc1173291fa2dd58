import { counted } from '../../shared/contract/counted.ts';
import { isSelector, SELECTOR_SYNTAX } from '../../shared/contract/selector.ts';
import { useQueryParameters } from '../ui/address.ts';
import { useFleet } from './use-fleet.ts';
import './fleet.css';
import { Code, Group, Kbd, Pagination, TextInput } from '@mantine/core';
import { useHotkeys } from '@mantine/hooks';
import { Fragment, type KeyboardEvent, type ReactNode, useMemo, useRef } from 'react';
import { Empty, Loaded } from '../ui/feedback.tsx';
import { clusterLink, go } from '../ui/links.ts';
import { Page } from '../ui/page.tsx';
import { Mark } from '../ui/status.tsx';
import { FleetTable } from './fleet-table.tsx';
import { GROUPS, type GroupName, type Order, type Row, SORT_KEYS, search, sorted, termsOf } from './rows.ts';

const PAGE_SIZE = 50;
const GROUP_NAMES = Object.keys(GROUPS) as GroupName[];

function inGroups(rows: Row[], groups: GroupName[]): Row[] {
  return rows.filter((row) => groups.every((name) => GROUPS[name].has(row)));
}

interface View {
  query: string;
  groups: GroupName[];
  order: Order;
  page: number;
}

function useView(): [View, (changes: Partial<View>) => void] {
  const [parameters, change] = useQueryParameters();
  const sort = parameters.get('sort') ?? '';
  const by = sort.replace(/^-/, '');
  const view: View = {
    query: parameters.get('q') ?? '',
    groups: GROUP_NAMES.filter((name) => parameters.get('only')?.split(',').includes(name)),
    order: Object.hasOwn(SORT_KEYS, by)
      ? { by: by as Order['by'], isReversed: by !== sort }
      : { by: 'Name', isReversed: false },
    page: Math.max(1, Math.floor(Number(parameters.get('page'))) || 1),
  };
  const changeView = (changes: Partial<View>): void => {
    const { query, groups, order, page } = { ...view, page: 1, ...changes };
    const sorting = `${order.isReversed ? '-' : ''}${order.by}`;
    change(
      {
        q: query,
        only: groups.join(','),
        sort: sorting === 'Name' ? '' : sorting,
        page: page > 1 ? page : '',
      },
      // A search is one step for Back, however many keys it took.
      { replace: changes.query !== undefined && view.query !== '' },
    );
  };
  return [view, changeView];
}

/** Each count is of what would be shown with that tile chosen too. */
function Tiles({
  found,
  chosen,
  onChoose,
}: {
  found: Row[];
  chosen: GroupName[];
  onChoose(groups: GroupName[]): void;
}): ReactNode {
  const tile = (title: ReactNode, size: number, isChosen: boolean, groups: GroupName[]): ReactNode => (
    <button type="button" className="panel tile" aria-pressed={isChosen} onClick={() => onChoose(groups)}>
      <span className="status dimmed">{title}</span> <strong>{size.toLocaleString('en')}</strong>
    </button>
  );
  return (
    <div className="tiles">
      {tile('Clusters', found.length, chosen.length === 0, [])}
      {GROUP_NAMES.map((name) => {
        const size = inGroups(found, [...chosen, name]).length;
        const title = (
          <>
            <Mark tone={size > 0 ? GROUPS[name].tone : 'idle'} />
            {name}
          </>
        );
        const others = chosen.filter((each) => each !== name);
        return (
          <Fragment key={name}>
            {tile(title, size, chosen.includes(name), chosen.includes(name) ? others : [...chosen, name])}
          </Fragment>
        );
      })}
    </div>
  );
}

function Fleet({ rows }: { rows: Row[] }): ReactNode {
  const [view, change] = useView();
  const field = useRef<HTMLInputElement>(null);
  const panel = useRef<HTMLElement>(null);
  useHotkeys(['/', 'shift+/'].map((key) => [key, () => field.current?.focus()]));

  const { by, isReversed } = view.order;
  const ordered = useMemo(() => sorted(rows, { by, isReversed }), [rows, by, isReversed]);
  const found = search(ordered, view.query);
  const shown = inGroups(found, view.groups);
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
      <Tiles found={found} chosen={view.groups} onChoose={(groups) => change({ groups })} />
      <section className="panel" ref={panel} aria-label="Clusters">
        <header>
          <TextInput
            ref={field}
            role="searchbox"
            aria-label="Search clusters"
            placeholder="A name, env=prod, v1.37 or a state"
            rightSection={<Kbd size="xs">/</Kbd>}
            w={420}
            maw="100%"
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
          <Empty>
            No cluster matches. {termsOf(view.query).some((term) => !isSelector(term)) && SELECTOR_SYNTAX}
          </Empty>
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
  const fleet = useFleet();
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
