import { setTimeout as sleep } from 'node:timers/promises';
import { apiErrorSchema } from '../../../shared/contract/requests.ts';
import type { AgentQuotas } from '../../../shared/parts/agent/gateway.ts';
import * as may from '../../runtime/may.ts';
import { present } from '../../runtime/services.ts';
import { runStep } from '../../runtime/step.ts';
import { attempt, NotTried } from './report.ts';

/** API Gateway takes some minutes to honour a new key. */
const PATIENCE_MS = 5 * 60_000;
const PAUSE_MS = 3000;

/** With a key and no credential, so that only the function behind the gateway can give the answer that is hoped for. */
async function knock(url: string, apiKey: string): Promise<string> {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    const response = await fetch(`${url}/v1/clusters/self-test/heartbeat`, {
      method: 'POST',
      headers: { 'x-api-key': apiKey },
      signal: AbortSignal.timeout(30_000),
    });
    const refusal = apiErrorSchema.safeParse(await response.json().catch(() => undefined)).data?.error;
    if (response.status === 401)
      return 'A heartbeat reached the function, which refused it for its credential.';
    const mayPass = [403, 429, 500].includes(response.status) && Date.now() < deadline;
    if (!mayPass) throw new Error(`It answered HTTP ${response.status}. ${refusal?.message ?? ''}`);
    await sleep(PAUSE_MS);
  }
}

async function tryApi(quotas: AgentQuotas, id: string): Promise<string> {
  try {
    const apiKey = await quotas.admit(id);
    if (quotas.publicUrl) return await knock(quotas.publicUrl, apiKey);
    throw new NotTried('A key could be issued. The API is private, so only an agent can try it.');
  } finally {
    await quotas.dismiss(id);
  }
}

export default runStep(
  { name: 'test-agents-api', title: "Test the agents' API", needs: [may.admitAgents, may.dismissAgents] },
  async (context) => {
    const remedy = "Read that API's access log. A web ACL or a policy of your organization may refuse it.";
    const quotas = present(context.store.gateway.quotas, "The agents' usage plan");
    await attempt(context, "Agents' API", remedy, () => tryApi(quotas, context.run.id));
    return { summary: 'tested' };
  },
);
