import { renderManifest } from '../../../shared/operations/render-kube-vip.ts';
import { Refusal } from '../../runtime/refusal.ts';
import type { Handlers } from '../handler.ts';

const MAX_PROBLEMS = 20;

function refuseReference(): never {
  throw new Error('The server resolves no references. Send the value itself.');
}

export const kubeVipHandlers = {
  async renderKubeVip({ body }) {
    const { spec, node } = body;
    const { manifest, problems } = renderManifest(JSON.stringify(spec), {
      node,
      resolveReference: refuseReference,
    });
    if (manifest) return manifest;
    const errors = problems
      .filter(({ severity }) => severity === 'error')
      .map(({ path, message }) => ({ path, message }));
    throw new Refusal(400, 'InvalidSpec', 'The spec is not valid.', errors.slice(0, MAX_PROBLEMS));
  },
} satisfies Partial<Handlers>;
