// A host that was removed without being cleaned keeps a kubelet and its certificate, which Kubernetes cannot revoke.
import type { AddonChange, KubeObject } from '../../base/kube-object.ts';

const API_VERSION = 'admissionregistration.k8s.io/v1';
const NAME = 'keelson-removed-nodes';

/** Keeps these nodes' kubelets from registering again. */
export function departureObjects(departed: string[] = []): AddonChange[] {
  const users = JSON.stringify(departed.map((name) => `system:node:${name}`));
  const objects: KubeObject[] = [
    {
      apiVersion: API_VERSION,
      kind: 'ValidatingAdmissionPolicy',
      metadata: { name: NAME },
      spec: {
        matchConstraints: {
          resourceRules: [
            { apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['nodes'] },
          ],
        },
        validations: [
          {
            expression: `!(request.userInfo.username in ${users})`,
            // A kubelet does not log the message of a Forbidden.
            reason: 'Invalid',
            message:
              "This node was removed from the cluster. Clean its host with 'keelson node reset', or put it back in the spec.",
          },
        ],
      },
    },
    {
      apiVersion: API_VERSION,
      kind: 'ValidatingAdmissionPolicyBinding',
      metadata: { name: NAME },
      spec: { policyName: NAME, validationActions: ['Deny'] },
    },
  ];
  return objects.map((object) => ({ action: departed.length > 0 ? 'apply' : 'remove', object }));
}
