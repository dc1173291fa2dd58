import { Button } from '@mantine/core';
import { Fragment, type ReactNode, useState } from 'react';
import { counted } from '../../shared/contract/counted.ts';
import { Empty } from '../ui/feedback.tsx';
import { duration } from '../ui/format.ts';
import { moveFocus } from '../ui/keys.ts';
import { Panel } from '../ui/page.tsx';
import { type Span, spansIn } from './spans.ts';
import { RUN_STANDINGS } from './standing.ts';
import type { Followed } from './use-execution.ts';

const FIRST_TRACKS = 40;
const TICKS = [0, 0.25, 0.5, 0.75, 1];

interface Props extends Followed {
  selected?: string;
  onSelect(span: Span, host?: string): void;
}

export function Timeline({ execution, tracks, now, selected, onSelect }: Props): ReactNode {
  const [showsAll, setShowsAll] = useState(false);
  const from = Date.parse(execution.startedAt);
  const end = execution.finishedAt ? Date.parse(execution.finishedAt) : now;
  const until = spansIn(tracks).reduce((latest, { to }) => Math.max(latest, to), end);
  const length = Math.max(until - from, 1);
  const share = (ms: number): string => `${Math.max(0, Math.min(100, (100 * ms) / length))}%`;
  const tabStop = tracks[0]?.lanes[0]?.[0];
  const more = !showsAll && tracks.length > FIRST_TRACKS && (
    <Button size="compact-xs" variant="subtle" onClick={() => setShowsAll(true)}>
      Show {counted(tracks.length - FIRST_TRACKS, 'more host')}
    </Button>
  );
  return (
    <Panel title="Timeline" aside={more}>
      {tracks.length === 0 ? (
        <Empty>No step has reported anything.</Empty>
      ) : (
        <div
          className="timeline"
          role="toolbar"
          aria-label="Steps by host"
          onKeyDown={(event) => moveFocus(event, 'button')}
        >
          <i />
          <div className="axis">
            {TICKS.map((tick) => (
              <span key={tick}>{tick === 0 ? '0' : duration(tick * length)}</span>
            ))}
          </div>
          {tracks.slice(0, showsAll ? undefined : FIRST_TRACKS).map(({ host, lanes }) => (
            <Fragment key={host ?? ''}>
              <span className={host ? undefined : 'dimmed'} title={host}>
                {host ?? 'Cluster'}
              </span>
              <div>
                {lanes.map((lane) => (
                  <div className="lane" key={lane[0]?.id}>
                    {lane.map((span) => {
                      const { tone, text } = RUN_STANDINGS[span.status];
                      const name = `${span.step}${host ? ` on ${host}` : ''}: ${text}, ${duration(span.to - span.from)}`;
                      return (
                        <button
                          type="button"
                          key={span.id}
                          className="bar"
                          data-tone={tone}
                          data-selected={span.step === selected}
                          style={{ left: share(span.from - from), width: share(span.to - span.from) }}
                          aria-label={name}
                          title={`${name}\n${span.message.split('\n')[0]}`}
                          tabIndex={span === tabStop ? 0 : -1}
                          onClick={() => onSelect(span, host)}
                        >
                          <span>{span.step}</span>
                        </button>
                      );
                    })}
                  </div>
                ))}
              </div>
            </Fragment>
          ))}
        </div>
      )}
    </Panel>
  );
}
