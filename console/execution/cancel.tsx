import type { ReactNode } from 'react';
import { client } from '../api/client.ts';
import { Action } from '../ui/action.tsx';

export function Cancel({ cluster, id }: { cluster: string; id: string }): ReactNode {
  return (
    <Action
      label="Cancel execution"
      title="Cancel this execution?"
      verb="Stop it"
      color="red"
      run={() => client.cancel(cluster, id)}
    >
      <div>
        No further step starts, and nothing is undone. A job that is already on a host goes on until it ends,
        or until the next execution ends it.
      </div>
    </Action>
  );
}
