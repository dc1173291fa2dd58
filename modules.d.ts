/** Shell scripts stay in files of their own, where ShellCheck sees them, and are bundled as text. */
declare module '*.sh?raw' {
  const text: string;
  export default text;
}

/** The console's style sheets, which the bundler joins into one. */
declare module '*.css';

/** The text of dist/agent.mjs, the program that runs in a linked cluster. */
declare module 'keelson:agent' {
  const program: string;
  export default program;
}

declare module 'dynalite' {
  import type { Server } from 'node:http';

  export default function dynalite(options: { path?: string; createTableMs?: number }): Server;
}

declare module 'ssh2/lib/protocol/utils.js' {
  const wire: {
    convertSignature(signature: Buffer, keyType: string): Buffer;
    sendPacket(protocol: object, packet: Buffer): void;
  };
  export default wire;
}
