// The tests that cannot pass in the lab, whatever builds the cluster. docs/reference/conformance.md names each of them.

export interface Want {
  /** Part of the name of each test that it stops. */
  test: string;
  reason: string;
  /** With this, the test is run, and excused only if it fails in this way. Without it, the test is left out. */
  failure?: RegExp;
}

export const WANTS: Want[] = [
  {
    test: 'ImageVolume should succeed with pod and pull policy of Always',
    reason: "It wants upstream's kitten image, which is Alpine Linux. The lab's is made from Debian.",
    failure: /Debian GNU\/Linux.*to contain substring\s+<string>: Alpine Linux/s,
  },
  {
    test: 'should support sysctls [',
    reason: "It sets kernel.shm_rmid_forced, and the lab's guard refuses every sysctl outside net.",
  },
  {
    test: 'NetworkPolicy between server and client using SCTP',
    reason: "It wants SCTP in the kernel, and the lab's hosts cannot load a module.",
  },
];

export function wantOf(name: string): Want | undefined {
  return WANTS.find(({ test }) => name.includes(test));
}
