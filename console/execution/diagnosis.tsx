import { Accordion, Button, Group, Stack } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import type { HostDiagnosis } from '../../shared/contract/history.ts';
import { client, resultOf } from '../api/client.ts';
import { ONCE } from '../api/queries.ts';
import { Loading, Notice } from '../ui/feedback.tsx';
import { Status } from '../ui/status.tsx';
import { Output } from '../ui/values.tsx';
import { Journal } from './journal.tsx';
import { failingFirst, toneOf } from './units.ts';

function Units({ found, error }: { found: HostDiagnosis; error: string }): ReactNode {
  const units = failingFirst(found.units, error);
  const [open, setOpen] = useState(units[0]?.name ?? null);
  if (found.error)
    return (
      <Notice tone="warn" title="The host could not be read">
        {found.error}
      </Notice>
    );
  return (
    <Accordion value={open} onChange={setOpen} variant="contained" styles={{ label: { padding: '7px 0' } }}>
      {units.map((unit) => (
        <Accordion.Item key={unit.name} value={unit.name} bg="transparent">
          <Accordion.Control fz="sm">
            <Status tone={toneOf(unit)} text={unit.name} /> <span className="dimmed">{unit.state}</span>
          </Accordion.Control>
          <Accordion.Panel>
            {open === unit.name && (
              <Stack gap="xs">
                <Journal text={unit.journal || 'The journal is empty.'} />
                <details>
                  <summary>systemctl status</summary>
                  <Output text={unit.status} />
                </details>
              </Stack>
            )}
          </Accordion.Panel>
        </Accordion.Item>
      ))}
      {found.system && (
        <Accordion.Item value="system" bg="transparent">
          <Accordion.Control fz="sm">Clock, disks, memory and addresses</Accordion.Control>
          <Accordion.Panel>
            <Output text={found.system} />
          </Accordion.Panel>
        </Accordion.Item>
      )}
    </Accordion>
  );
}

interface Props {
  cluster: string;
  executionId: string;
  host: string;
  error: string;
}

export function Diagnosis({ cluster, executionId, host, error }: Props): ReactNode {
  const diagnosis = useQuery({
    ...ONCE,
    queryKey: ['diagnosis', cluster, executionId, host],
    async queryFn() {
      const { id } = await resultOf(await client.history.diagnose(cluster, [host]));
      return client.history.diagnosis(cluster, id);
    },
  });
  const found = diagnosis.data?.[0];
  return (
    <Stack component="section" gap="xs" aria-label={`Units on ${host}`}>
      <Group justify="space-between">
        <span>
          <strong>Units on {host}</strong>{' '}
          {found && (
            <span className="dimmed">as of {new Date(diagnosis.dataUpdatedAt).toLocaleTimeString()}</span>
          )}
        </span>
        <Button
          size="compact-xs"
          variant="subtle"
          disabled={diagnosis.isFetching}
          onClick={() => diagnosis.refetch()}
        >
          Read again
        </Button>
      </Group>
      {diagnosis.isPending && <Loading>Reading the journals…</Loading>}
      {diagnosis.error && (
        <Notice tone="idle" title="No journals">
          {diagnosis.error.message}
        </Notice>
      )}
      {found && <Units key={diagnosis.dataUpdatedAt} found={found} error={error} />}
    </Stack>
  );
}
