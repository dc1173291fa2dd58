import { Code, Stack, Title } from '@mantine/core';
import type { ReactNode } from 'react';

export function Locked(): ReactNode {
  return (
    <Stack component="main" className="panel" maw={520} mx="auto" mt="18vh" p="xl">
      <img src="icon.svg" width="40" height="40" alt="" />
      <Title order={1} fz={20}>
        Open the link from your terminal
      </Title>
      <div>
        The console acts with your credentials, so it answers only to the link that{' '}
        <Code>keelson console</Code> printed. Paste the whole of it, with the part after <Code>#</Code>, into
        the address bar.
      </div>
      <div className="dimmed">Each start prints a new link, and the earlier ones stop working.</div>
    </Stack>
  );
}
