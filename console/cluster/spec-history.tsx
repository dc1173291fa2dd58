import { Box, Flex, NativeSelect, NavLink, Stack } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { ClusterStatus } from '../../shared/contract/cluster.ts';
import { client } from '../api/client.ts';
import { ONCE } from '../api/queries.ts';
import { Hunks } from '../spec/hunks.tsx';
import { type Line, Lines } from '../spec/lines.tsx';
import { useQueryParameters } from '../ui/address.ts';
import { Empty, Failure, Loading } from '../ui/feedback.tsx';
import { fromNow } from '../ui/format.ts';
import { Panel } from '../ui/page.tsx';
import { useExecutions } from './activity.tsx';

function useGeneration({ id, name }: ClusterStatus, generation: number, since?: number) {
  return useQuery({
    ...ONCE,
    queryKey: ['generation', id, generation, since],
    queryFn: async () => (generation === 0 ? null : client.history.spec(name, generation, since)),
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
  const after = useGeneration(cluster, generation, base || undefined);
  if (after.error)
    return (
      <Box p="md">
        <Failure error={after.error} />
      </Box>
    );
  if (!after.data || before.isPending) return <Loading />;
  if (!before.data) {
    const whole = after.data.yaml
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
  const { yaml, changedSecrets = [] } = after.data;
  if (before.data.yaml === yaml && changedSecrets.length === 0)
    return (
      <Empty>
        The two specs are the same. What differs is a version, or something else outside the spec.
      </Empty>
    );
  return (
    <Stack py="xs" gap="xs">
      {changedSecrets.length > 0 && (
        <Lines
          lines={changedSecrets.map((path) => ({ sign: '~', text: `${path} has another secret value` }))}
        />
      )}
      <Hunks before={before.data.yaml} after={yaml} />
    </Stack>
  );
}

export function SpecHistory({ cluster }: { cluster: ClusterStatus }): ReactNode {
  const { data: executions = [] } = useExecutions(cluster.name);
  const [parameters, choose] = useQueryParameters();
  const within = (name: string, least: number): number | undefined => {
    const number = Number(parameters.get(name) ?? Number.NaN);
    return Number.isInteger(number) && number >= least && number <= cluster.generation ? number : undefined;
  };
  const generation = within('generation', 1) ?? cluster.generation;
  const base = within('base', 0) ?? generation - 1;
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
            onClick={() => choose({ generation: number, base: undefined })}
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
