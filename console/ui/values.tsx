import { Group, Table } from '@mantine/core';
import type { ReactNode } from 'react';
import { fromNow } from './format.ts';

export function When({ at }: { at: string }): ReactNode {
  return (
    <time dateTime={at} title={new Date(at).toLocaleString()} style={{ whiteSpace: 'nowrap' }}>
      {fromNow(at)}
    </time>
  );
}

export function Labels({
  labels,
  most = Infinity,
}: {
  labels: Record<string, string>;
  most?: number;
}): ReactNode {
  const all = Object.entries(labels)
    .map(([name, value]) => `${name}=${value}`)
    .sort();
  return (
    <Group gap={4} title={all.join('\n')}>
      {all.slice(0, most).map((label) => (
        <span className="label" key={label}>
          {label}
        </span>
      ))}
      {all.length > most && <span className="dimmed">+{all.length - most}</span>}
    </Group>
  );
}

export function Output({ text }: { text: string }): ReactNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard has to reach it.
    <pre className="output" tabIndex={0}>
      {text}
    </pre>
  );
}

interface RowsProps<Item> {
  items: Item[];
  keyOf(item: Item): string;
  /** Of the first columns, and the others share the rest. With it, tables above one another line up. */
  widths?: string[];
  /** Each heading, and what stands under it. */
  columns: Record<string, (item: Item) => ReactNode>;
}

export function Rows<Item>({ items, keyOf, columns, widths }: RowsProps<Item>): ReactNode {
  return (
    <Table.ScrollContainer minWidth={widths ? 760 : 420} type="native" tabIndex={0}>
      <Table layout={widths ? 'fixed' : 'auto'} horizontalSpacing="md" verticalSpacing={8}>
        <Table.Thead>
          <Table.Tr>
            {Object.keys(columns).map((heading, index) => (
              <Table.Th key={heading} tt="capitalize" w={widths?.[index]}>
                {heading}
              </Table.Th>
            ))}
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>
          {items.map((item) => (
            <Table.Tr key={keyOf(item)} style={{ verticalAlign: 'top' }}>
              {Object.entries(columns).map(([heading, cell]) => (
                <Table.Td key={heading}>{cell(item)}</Table.Td>
              ))}
            </Table.Tr>
          ))}
        </Table.Tbody>
      </Table>
    </Table.ScrollContainer>
  );
}
