import { Box, Divider, Flex, NativeSelect, NavLink, Stack } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import type { ClusterStatus } from '../../shared/contract/cluster.ts';
import { client } from '../api/client.ts';
import { ONCE } from '../api/queries.ts';
import { hunksOf } from '../spec/diff.ts';
import { type Line, Lines } from '../spec/lines.tsx';
import { Empty, Failure, Loading } from '../ui/feedback.tsx';
import { fromNow } from '../ui/format.ts';
import { Panel } from '../ui/page.tsx';
import { useExecutions } from './activity.tsx';

function useGeneration({ id, name }: ClusterStatus, generation: number) {
  return useQuery({
    ...ONCE,
    queryKey: ['generation', id, generation],
    queryFn: async () => (generation === 0 ? '' : (await client.history.spec(name, generation)).yaml),
  });
}

function Comparison({
  cluster,
  base,
  generation,
}: {
  cluster: ClusterStatus;
  base: number;
  generation: number;
}): ReactNode {
  const before = useGeneration(cluster, base);
  const after = useGeneration(cluster, generation);
  if (after.error)
    return (
      <Box p="md">
        <Failure error={after.error} />
      </Box>
    );
  if (after.data === undefined || before.isPending) return <Loading />;
  if (!before.data) {
    const whole = after.data
      .trimEnd()
      .split('\n')
      .map((text, index): Line => ({ sign: ' ', text, number: index + 1 }));
    return (
      <Stack py="xs" gap="xs">
        {before.error && (
          <Box px="md">
            <Failure error={before.error} />
          </Box>
        )}
        <Lines lines={whole} isNumbered />
      </Stack>
    );
  }
  const hunks = hunksOf(before.data, after.data);
  if (hunks.length === 0)
    return <Empty>The two read the same. What differs is masked, or is not in the spec.</Empty>;
  return (
    <Box py="xs">
      {hunks.map((lines, index) => (
        <div key={lines.find(({ number }) => number)?.number ?? 0}>
          {index > 0 && <Divider my="xs" variant="dashed" />}
          <Lines lines={lines} isNumbered />
        </div>
      ))}
    </Box>
  );
}

export function SpecHistory({ cluster }: { cluster: ClusterStatus }): ReactNode {
  const { data: executions = [] } = useExecutions(cluster.name);
  const [{ generation, base }, choose] = useState({
    generation: cluster.generation,
    base: cluster.generation - 1,
  });
  if (generation === 0)
    return (
      <div className="panel">
        <Empty>No spec has been stored yet.</Empty>
      </div>
    );

  const generations = Array.from({ length: cluster.generation }, (_, index) => cluster.generation - index);
  const authorOf = (number: number): string | undefined => {
    // The oldest: later runs of the same generation only repeat it.
    const first = executions.findLast(
      (run) => run.generation === number && !run.repair && run.operation !== 'plan',
    );
    return (
      first &&
      `${first.requestedBy}, ${fromNow(first.startedAt)}${first.status === 'FAILED' ? ' (failed)' : ''}`
    );
  };
  const bases = generations.filter((number) => number !== generation);
  const comparison = (
    <NativeSelect
      size="xs"
      aria-label="Compare with"
      value={base}
      onChange={(event) => choose({ generation, base: Number(event.currentTarget.value) })}
      data={[
        ...bases.map((number) => ({ value: `${number}`, label: `Changes from generation ${number}` })),
        { value: '0', label: 'The whole spec' },
      ]}
    />
  );
  return (
    <Flex gap="md" align={{ sm: 'start' }} direction={{ base: 'column', sm: 'row' }}>
      <Box className="panel" w={{ sm: 280 }} mah="70vh" flex="none" style={{ overflowY: 'auto' }}>
        {generations.map((number) => (
          <NavLink
            component="button"
            key={number}
            active={number === generation}
            aria-pressed={number === generation}
            label={`Generation ${number}`}
            description={authorOf(number)}
            rightSection={number === cluster.appliedGeneration && <span className="label">applied</span>}
            style={{ outlineOffset: -2 }}
            onClick={() => choose({ generation: number, base: number - 1 })}
          />
        ))}
      </Box>
      <Box flex={1} miw={0}>
        <Panel title={`Generation ${generation}`} aside={comparison}>
          <Comparison cluster={cluster} base={base} generation={generation} />
        </Panel>
      </Box>
    </Flex>
  );
}
