import { expect, it, onTestFinished, vi } from 'vitest';
import { ProgressView } from '../../cli/executions/progress-view.ts';

it('gives a pipe one line for a step, and says what is under way only after a silence', () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  const lines = [];
  const write = vi
    .spyOn(process.stderr, 'write')
    .mockImplementation((line) => lines.push(line.trim().replace(/ +/g, ' ')));
  onTestFinished(() => {
    write.mockRestore();
    vi.useRealTimers();
  });
  const view = new ProgressView(new Date().toISOString(), '', false);
  const after = (seconds, ...events) => {
    vi.advanceTimersByTime(seconds * 1000);
    for (const [host, state, message = ''] of events)
      view.add({ id: '', at: new Date().toISOString(), step: 'Prepare host', host, state, message });
    view.refresh();
  };

  after(0, ['c1', 'started'], ['c2', 'started'], ['c3', 'started']);
  after(20, ['c1', 'done', 'prepared']);
  after(20);
  after(20);
  after(1, ['c2', 'waiting', 'slow'], ['c2', 'started'], ['c2', 'waiting', 'slow'], ['c3', 'failed']);
  expect(lines).toEqual([
    '20.0s Prepare host c1 prepared',
    '60s Still running: Prepare host on c2, c3',
    '61.0s Prepare host c2 waiting: slow',
    '61.0s Prepare host c3 FAILED',
  ]);
});
