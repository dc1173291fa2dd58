// Calls between the benchmark and the processes that it starts.
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';

type Methods<Api> = Record<keyof Api, (...args: never[]) => Promise<unknown>>;

interface Call<Api> {
  id: number;
  method: keyof Api;
  args: never[];
}

interface Result {
  id: number;
  value?: unknown;
  error?: { name: string; message: string };
}

/** In the child. It ends with its parent, however that ends. */
export function serveParent<Api extends Methods<Api>>(api: Api): void {
  process.on('disconnect', () => process.exit());
  process.on('message', async ({ id, method, args }: Call<Api>) => {
    const send = (result: Result): unknown => process.connected && process.send?.(result);
    try {
      send({ id, value: await api[method](...args) });
    } catch (thrown) {
      const { name, message } = thrown instanceof Error ? thrown : new Error(String(thrown));
      send({ id, error: { name, message } });
    }
  });
}

export class Child<Api extends Methods<Api>> {
  private readonly process: ChildProcess;
  private readonly ended: Promise<unknown>;
  private readonly waiting = new Map<number, (result: Result) => void>();
  private calls = 0;

  /** `program` is a bundle's text. It finds its packages from the working directory. */
  constructor(program: string, nodeFlags: string[] = []) {
    this.process = spawn(process.execPath, [...nodeFlags, '--input-type=module'], {
      stdio: ['pipe', 'inherit', 'inherit', 'ipc'],
    });
    this.process.stdin?.end(program);
    this.process.on('message', (result: Result) => this.waiting.get(result.id)?.(result));
    this.ended = once(this.process, 'exit').then(() => {
      const error = { name: 'Error', message: "The simulation's process has ended." };
      for (const [id, settle] of this.waiting) settle({ id, error });
    });
  }

  call<Method extends keyof Api>(method: Method, ...args: Parameters<Api[Method]>): ReturnType<Api[Method]> {
    const id = this.calls++;
    const result = new Promise((resolve, reject) => {
      this.waiting.set(id, ({ value, error }) =>
        error ? reject(Object.assign(new Error(), error)) : resolve(value),
      );
      this.process.send({ id, method, args }, (error) => error && reject(error));
    });
    return result.finally(() => this.waiting.delete(id)) as ReturnType<Api[Method]>;
  }

  async stop(): Promise<void> {
    this.process.kill();
    await this.ended;
  }
}
