import { Table, UnstyledButton } from '@mantine/core';
import type { ReactNode } from 'react';
import { words } from '../ui/format.ts';
import { moveFocus } from '../ui/keys.ts';
import { clusterLink } from '../ui/links.ts';
import { Status } from '../ui/status.tsx';
import type { Standing } from '../ui/tone.ts';
import { Labels } from '../ui/values.tsx';
import type { Order, Row } from './rows.ts';
import { holds } from './standing.ts';

const NONE = <span className="dimmed">–</span>;

/** What is well is written plainly, so that the eye goes to what is not. */
function quietly(state?: Standing): ReactNode {
  if (!state) return NONE;
  return state.tone === 'good' ? <span className="dimmed">{state.text}</span> : <Status {...state} />;
}

function warningsOf({ cluster: { warnings } }: Row): ReactNode {
  const [first, ...rest] = warnings;
  if (!first) return NONE;
  const text = `${words(first.kind)}${rest.length > 0 ? ` +${rest.length}` : ''}`;
  return <Status tone="warn" text={text} hint={warnings.map(({ message }) => message).join('\n\n')} />;
}

const CELLS: Record<Order['by'] | 'Labels', (row: Row) => ReactNode> = {
  Name: ({ cluster }) => (
    <>
      <a href={clusterLink(cluster.name)}>{cluster.name}</a>
      {cluster.linked && <span className="dimmed"> linked</span>}
    </>
  ),
  Health: ({ cluster, health }) => (
    <>
      <Status {...health} />
      {health.tone !== 'busy' && holds(cluster, 'Reconciling') && (
        <div className="dimmed">being worked on</div>
      )}
    </>
  ),
  Version: ({ cluster }) => cluster.kubernetesVersion ?? NONE,
  Nodes: ({ cluster }) => cluster.nodeCount,
  Labels: ({ cluster }) => <Labels labels={cluster.labels} most={2} />,
  Drift: ({ drift }) => quietly(drift),
  Agent: ({ agent }) => quietly(agent),
  Flux: ({ flux }) => quietly(flux),
  Certificates: ({ expiry }) => quietly(expiry),
  Warnings: warningsOf,
};
const COLUMNS = Object.keys(CELLS) as (keyof typeof CELLS)[];
/** The name and the labels share the rest. */
const WIDTHS: Partial<Record<keyof typeof CELLS, number>> = {
  Health: 140,
  Version: 84,
  Nodes: 72,
  Drift: 128,
  Agent: 134,
  Flux: 142,
  Certificates: 118,
  Warnings: 140,
};

interface Props {
  rows: Row[];
  order: Order;
  onOrder(order: Order): void;
}

function Heading({ by, order, onOrder }: Omit<Props, 'rows'> & Pick<Order, 'by'>): ReactNode {
  const isCurrent = order.by === by;
  return (
    <Table.Th aria-sort={isCurrent ? (order.isReversed ? 'descending' : 'ascending') : undefined}>
      <UnstyledButton onClick={() => onOrder({ by, isReversed: isCurrent && !order.isReversed })}>
        {by} {isCurrent && <span aria-hidden="true">{order.isReversed ? '↓' : '↑'}</span>}
      </UnstyledButton>
    </Table.Th>
  );
}

export function FleetTable({ rows, ...sorting }: Props): ReactNode {
  return (
    <Table.ScrollContainer minWidth={1180} type="native">
      <Table className="fleet" layout="fixed" horizontalSpacing="sm" verticalSpacing={8} highlightOnHover>
        <colgroup>
          {COLUMNS.map((column) => (
            <col key={column} style={{ width: WIDTHS[column] }} />
          ))}
        </colgroup>
        <Table.Thead>
          <Table.Tr>
            {COLUMNS.map((by) =>
              by === 'Labels' ? (
                <Table.Th key={by}>{by}</Table.Th>
              ) : (
                <Heading key={by} by={by} {...sorting} />
              ),
            )}
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody onKeyDown={(event) => moveFocus(event, 'a')}>
          {rows.map((row) => (
            <Table.Tr key={row.cluster.name}>
              {COLUMNS.map((column) => (
                <Table.Td key={column}>{CELLS[column](row)}</Table.Td>
              ))}
            </Table.Tr>
          ))}
        </Table.Tbody>
      </Table>
    </Table.ScrollContainer>
  );
}
