import { renderManifest } from '../../../shared/operations/render-kube-vip.ts';
import { refuseReference } from '../../../shared/validate/resolved.ts';
import { invalidSpec } from '../clusters/draft.ts';
import type { Handlers } from '../handler.ts';

export const kubeVipHandlers = {
  async renderKubeVip({ body }) {
    const { spec, node } = body;
    const { manifest, problems } = renderManifest(JSON.stringify(spec), {
      node,
      resolveReference: refuseReference,
    });
    if (manifest) return manifest;
    throw invalidSpec(problems);
  },
} satisfies Partial<Handlers>;
