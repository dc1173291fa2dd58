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

declare module 'dynalite/actions/*' {
  export default function act(
    store: object,
    request: unknown,
    callback: (error: unknown, answer?: unknown) => void,
  ): void;
}

/** Each operation's module has its `types` and `custom` rules, and the index has the functions that apply them. */
declare module 'dynalite/validations/*' {
  const validations: {
    types: object;
    custom: unknown;
    checkTypes(request: unknown, types: object): unknown;
    checkValidations(request: unknown, types: object, custom: unknown, store: object): void;
  };
  export default validations;
}

declare module 'ssh2/lib/protocol/utils.js' {
  const wire: {
    convertSignature(signature: Buffer, keyType: string): Buffer;
    sendPacket(protocol: object, packet: Buffer): void;
  };
  export default wire;
}
