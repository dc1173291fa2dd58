import { type ChildProcess, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { bundleDirectory } from '../../../infra/aws/functions.ts';
import { MOTO_REGION } from './moto.ts';
import type { Template } from './template.ts';

const RUNTIME = fileURLToPath(new URL('lambda-runtime.mjs', import.meta.url));

export type Wrapper = (argv: string[]) => { file: string; args: readonly string[] };

export interface LambdaOptions {
  template: Template;
  /** The Node to run them on. */
  node: string;
  /** A directory outside the checkout, where a bundle cannot find a package that it lacks. */
  directory: string;
  /** Where their AWS calls go. */
  socket: string;
  /** Runs the functions that the template places in the VPC. */
  inVpc?: Wrapper;
  /** By function: loopback in the place of each URL that it would call. */
  urls: Record<string, Record<string, string>>;
}

interface Reply {
  id: string;
  result?: unknown;
  error?: { name: string; message: string };
}

interface Instance {
  child: ChildProcess;
  closed: Promise<unknown>;
  loaded: Promise<unknown>;
  replyTo(id: string): Promise<unknown>;
}

/** Runs each bundled function in a process of its own, with the environment that the template gives it. */
export class Lambdas {
  /** All that the functions printed. */
  log = '';
  private readonly instances = new Map<string, Instance>();
  private readonly code: string;

  constructor(private readonly options: LambdaOptions) {
    this.code = join(options.directory, 'task');
    cpSync(bundleDirectory(), this.code, { recursive: true });
  }

  /** Returns the version of Node that it loaded on. */
  load(name: string): Promise<unknown> {
    return this.instance(name).loaded;
  }

  async invoke(name: string, event: unknown, remainingMs = 900_000): Promise<unknown> {
    const { child, loaded, replyTo } = this.instance(name);
    await loaded;
    const id = randomUUID();
    const reply = replyTo(id);
    child.send({ id, event, remainingMs }, () => {});
    return reply;
  }

  async stop(): Promise<void> {
    const instances = [...this.instances.values()];
    for (const { child } of instances) child.kill();
    await Promise.all(instances.map(({ closed }) => closed));
  }

  private instance(name: string): Instance {
    const instance = this.instances.get(name) ?? this.start(name);
    this.instances.set(name, instance);
    return instance;
  }

  private start(name: string): Instance {
    const { template, node, socket, inVpc, urls } = this.options;
    const { Handler, Environment, VpcConfig } = template.functions().get(name) ?? {};
    const FunctionName = template
      .all('AWS::Lambda::Function')
      .find(({ Properties }) => Properties.Handler === Handler)?.ref;
    const [bundle, exported] = Handler.split('.');
    const argv = [RUNTIME, join(this.code, `${bundle}.mjs`), exported, socket];
    const { file, args } = VpcConfig && inVpc ? inVpc([node, ...argv]) : { file: node, args: argv };
    const env = {
      ...Environment.Variables,
      ...urls[name],
      PATH: process.env.PATH,
      AWS_LAMBDA_FUNCTION_NAME: FunctionName,
      AWS_REGION: MOTO_REGION,
      AWS_ACCESS_KEY_ID: name,
      AWS_SECRET_ACCESS_KEY: 'testing',
      AWS_EC2_METADATA_DISABLED: 'true',
      AWS_CONFIG_FILE: '/dev/null',
      AWS_SHARED_CREDENTIALS_FILE: '/dev/null',
    };
    const child = spawn(file, args, { env, cwd: this.code, stdio: ['ignore', 'pipe', 'pipe', 'ipc'] });
    const note = (text: unknown): void => {
      this.log += text;
    };
    child.stdout?.on('data', note);
    child.stderr?.on('data', note);
    child.on('error', note);

    const waiting = new Map<string, (reply: Reply) => void>();
    child.on('message', (reply: Reply) => waiting.get(reply.id)?.(reply));
    const closed = new Promise((resolve) => child.on('close', resolve)).then(() =>
      this.instances.delete(name),
    );
    const replyTo = (id: string): Promise<unknown> =>
      new Promise((resolve, reject) => {
        waiting.set(id, ({ result, error }) =>
          error ? reject(Object.assign(new Error(), error)) : resolve(result),
        );
        closed.then(() => reject(new Error(`The function ${name} exited:\n${this.log.slice(-3000)}`)));
      });
    return { child, closed, loaded: replyTo('loaded'), replyTo };
  }
}
