import { promisify } from 'node:util';
import ssh2, { type BaseAgent, type ParsedKey } from 'ssh2';
import { within } from './patience.ts';

const AGENT_TIMEOUT_MS = 10_000;

export async function keysInAgent(socket: string): Promise<ParsedKey[]> {
  const agent = new ssh2.OpenSSHAgent(socket);
  const held = await within(AGENT_TIMEOUT_MS, promisify(agent.getIdentities.bind(agent))());
  return (held ?? []).filter((key): key is ParsedKey => typeof key === 'object' && 'getPublicSSH' in key);
}

/** The agent, as if it held this key alone. */
export function agentFor(socket: string, key: ParsedKey): BaseAgent {
  const agent = new ssh2.OpenSSHAgent(socket);
  agent.getIdentities = (done): void => done(undefined, [key]);
  return agent;
}
