import { Button, type ButtonProps, Group, Modal, Stack } from '@mantine/core';
import { useDisclosure } from '@mantine/hooks';
import type { ReactNode } from 'react';
import { useOnce } from '../api/once.ts';
import { queries } from '../api/queries.ts';
import { Failure } from './feedback.tsx';

interface ActionProps extends Pick<ButtonProps, 'color' | 'disabled' | 'size'> {
  label: string;
  title: string;
  /** What the button in the dialog says. */
  verb: string;
  run(): Promise<unknown>;
  children: ReactNode;
}

/** A button that first says what it will do. A refusal is shown in its dialog. */
export function Action({ label, title, verb, run, color, disabled, size, children }: ActionProps): ReactNode {
  const [opened, { open, close }] = useDisclosure();
  const action = useOnce({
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
        size={size}
        onClick={() => {
          action.reset();
          action.rearm();
          open();
        }}
      >
        {label}
      </Button>
      <Modal.Root opened={opened} onClose={close} closeOnClickOutside={false}>
        <Modal.Overlay />
        <Modal.Content>
          <Modal.Title p="md" fw={700}>
            {title}
          </Modal.Title>
          <Modal.Body>
            <form
              onSubmit={(event) => {
                event.preventDefault();
                action.start();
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
          </Modal.Body>
        </Modal.Content>
      </Modal.Root>
    </>
  );
}
