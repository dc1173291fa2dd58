import { Group, Table } from '@mantine/core';
import { type ReactNode, useEffect, useRef } from 'react';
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
    <Group gap={4} wrap={most === Infinity ? 'wrap' : 'nowrap'} title={all.join('\n')}>
      {all.slice(0, most).map((label) => (
        <span className="label" key={label}>
          {label}
        </span>
      ))}
      {all.length > most && <span className="dimmed">+{all.length - most}</span>}
    </Group>
  );
}

/** A journal is read from its end. */
export function Output({ text, fromEnd }: { text: string; fromEnd?: boolean }): ReactNode {
  const box = useRef<HTMLPreElement>(null);
  useEffect(() => {
    if (fromEnd && text) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [fromEnd, text]);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard has to reach it.
    <pre className="output" ref={box} tabIndex={0}>
      {text}
    </pre>
  );
}

interface RowsProps<Item> {
  items: Item[];
  keyOf(item: Item): string;
  /** Columns of one width line up with those of the table above. */
  isEven?: boolean;
  /** Each heading, and what stands under it. */
  columns: Record<string, (item: Item) => ReactNode>;
}

export function Rows<Item>({ items, keyOf, columns, isEven }: RowsProps<Item>): ReactNode {
  return (
    <Table.ScrollContainer minWidth={420} type="native">
      <Table layout={isEven ? 'fixed' : 'auto'} horizontalSpacing="md" verticalSpacing={8}>
        <Table.Thead>
          <Table.Tr>
            {Object.keys(columns).map((heading) => (
              <Table.Th key={heading} tt="capitalize">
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
