import { Button, type ButtonProps, Group, Modal, Stack } from '@mantine/core';
import { useDisclosure } from '@mantine/hooks';
import { useMutation } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { queries } from '../api/queries.ts';
import { Failure } from './feedback.tsx';

interface ActionProps extends Pick<ButtonProps, 'color' | 'disabled'> {
  label: string;
  title: string;
  /** What the button in the dialog says. */
  verb: string;
  run(): Promise<unknown>;
  children: ReactNode;
}

/** A button that first says what it will do. A refusal is shown in its dialog. */
export function Action({ label, title, verb, run, color, disabled, children }: ActionProps): ReactNode {
  const [opened, { open, close }] = useDisclosure();
  const action = useMutation({
    mutationFn: run,
    onSuccess: () => {
      close();
      void queries.invalidateQueries({ queryKey: ['live'] });
    },
  });
  return (
    <>
      <Button
        variant={color ? 'light' : 'default'}
        color={color}
        disabled={disabled}
        onClick={() => {
          action.reset();
          open();
        }}
      >
        {label}
      </Button>
      <Modal opened={opened} onClose={close} title={<strong>{title}</strong>} withCloseButton={false}>
        <form
          onSubmit={(event) => {
            event.preventDefault();
            if (!action.isPending) action.mutate();
          }}
        >
          <Stack>
            {children}
            <Failure error={action.error} />
            <Group justify="end" gap="xs">
              <Button variant="default" onClick={close}>
                Close
              </Button>
              <Button type="submit" color={color} loading={action.isPending}>
                {verb}
              </Button>
            </Group>
          </Stack>
        </form>
      </Modal>
    </>
  );
}
