// Flags that name a file which will not be there, or that replace a credential of Keelson's.
import { COMPONENT_NAMES, configPath } from '../../host/components/component.ts';
import { type Complaint, type GivenFlag, REMOVE } from './given.ts';

const RKE_CREDENTIAL = /^(\/[\w.-]+)*\/etc\/kubernetes\/ssl\/kube(cfg)?-/;

/** The files in components' folders that a flag might want. */
const OUR_FILE =
  /^(kubeconfig|config\.(json|yaml|d)|(encryption|admission|audit-policy|authentication(-webhook)?)\.yaml|service-account\.(key|pub)|((etcd-|front-proxy-|external-etcd-)?ca|signer|(external-)?etcd|apiserver(-(etcd|kubelet)-client)?|front-proxy-client|kubelet-(client|server)|controller-manager|scheduler|kube-proxy)\.(crt|key))$/;

/** As `SERVICE.FLAG`. */
export const OUR_CREDENTIALS =
  /^(etcd\.(peer-)?(cert|key|trusted-ca)-file|(kube-api|kubelet)\.(client-ca|tls-cert|tls-private-key)-file|kube-api\.(kubelet-(certificate-authority|client-(certificate|key))|etcd-(ca|cert|key)file|service-account-signing-key-file|requestheader-client-ca-file|proxy-client-(cert|key)-file)|kube-controller\.(root-ca|cluster-signing-(cert|key)|service-account-private-key)-file|(kube-controller|scheduler|kubeproxy)\.kubeconfig)$/;

export function againstPaths({ service, name, value }: GivenFlag): Complaint | undefined {
  if (RKE_CREDENTIAL.test(value)) {
    const cause = "This file is RKE's. Keelson does not write it, and passes its own keys and certificates.";
    return { severity: 'error', cause, ...REMOVE };
  }
  const remedy = 'Keep the file outside /etc/keelson.';
  const folder = COMPONENT_NAMES.map((component) => configPath(component, '')).find((each) =>
    value.startsWith(each),
  );
  if (folder && !OUR_FILE.test(value.slice(folder.length)))
    return {
      severity: 'error',
      cause: `Keelson deletes every file in ${folder} that it did not write.`,
      remedy,
    };
  if (service === 'etcd' && value.startsWith('/etc/keelson/') && folder !== configPath('etcd', ''))
    return { severity: 'error', cause: 'etcd sees nothing of /etc/keelson but its own folder.', remedy };
  if (folder || !OUR_CREDENTIALS.test(`${service}.${name}`)) return undefined;
  return {
    severity: 'warning',
    cause:
      "It replaces a file that Keelson issues and rotates. Yours has to work with the cluster's own CAs and keys.",
    remedy:
      service === 'kube-api' && name.startsWith('tls-')
        ? 'To serve a certificate of your own as well, use tls-sni-cert-key.'
        : 'Remove it unless it does.',
  };
}
