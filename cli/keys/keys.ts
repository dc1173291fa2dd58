import { type RotationKind, rotateRequestSchema } from '../../shared/contract/rotation.ts';
import { connect } from '../connect.ts';
import { type RunOptions, seeThrough } from '../executions/see-through.ts';
import { confirmQuestion, print, printJson } from '../terminal/output.ts';

interface RotateOptions extends RunOptions {
  service?: string[];
  finish?: boolean;
  force?: boolean;
}

const BEFORE_FINISHING: Partial<Record<RotationKind, string>> = {
  ca: 'Replace every kubeconfig, and restart the pods that call the API',
  'service-account-key':
    'Give pods an hour to renew their tokens, and replace tokens that are kept elsewhere',
};

export async function rotate(kind: RotationKind, name: string, options: RotateOptions): Promise<void> {
  const { service: services, finish, force } = options;
  const parsed = rotateRequestSchema.safeParse({ kind, services, finish, force });
  if (!parsed.success) {
    const [issue] = parsed.error.issues;
    throw new Error(`--${String(issue?.path[0]).replace('services', 'service')}: ${issue?.message}`);
  }
  if (!options.yes) {
    const lapse = finish ? ' Whatever still depends on the old key stops working.' : '';
    const effect =
      kind === 'recovery-key'
        ? `The recovery key that you keep for ${name} will open no new backup.`
        : `This restarts components of ${name} in waves.${lapse}`;
    await confirmQuestion(`${effect} Go on?`);
  }
  const client = await connect({ resumes: name });
  await seeThrough(client, await client.rotate(name, parsed.data), options, async () => {
    if (kind === 'recovery-key')
      return `${name}: ${kind} rotated.\nRun 'keelson snapshot key ${name}', and keep the new key in place of the old. It also opens the earlier backups.`;
    if ((await client.status(name)).rotation?.kind !== kind) return `${name}: ${kind} rotated.`;
    return `${name}: the new ${kind} is in use, and the old one is still trusted.\n${BEFORE_FINISHING[kind]}. Then run 'keelson rotate ${kind} ${name} --finish'.`;
  });
}

export async function trust(
  name: string,
  node: string | undefined,
  { fingerprint, json }: { fingerprint: string; json?: boolean },
): Promise<void> {
  const pinned = await (await connect()).trust(name, {
    node: node?.toLowerCase(),
    fingerprint: fingerprint.trim().replace(/=$/, ''),
  });
  if (json) printJson(pinned);
  else
    print(
      `${pinned.node ?? 'The bastion'} has to show ${pinned.fingerprint} from now on, unless the spec gives it a host_key.`,
    );
}
