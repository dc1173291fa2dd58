// What the top-level help and docs/reference/commands.md say besides the commands themselves.

export const FIRST_STEPS: [command: string, purpose: string][] = [
  ['keelson init', 'write cluster.yml; list your machines'],
  ['keelson plan', 'check them, and see what would change'],
  ['keelson up', 'build the cluster'],
  ['keelson kubeconfig my-cluster --merge', 'let kubectl reach it'],
  ['keelson status my-cluster', 'see how it is'],
];

export const VARIABLES: [name: string, purpose: string][] = [
  ['KEELSON_HOME', "the state's folder (default: ~/.local/state/keelson)"],
  ['KEELSON_URL', 'a home on AWS or a shared one, instead of that folder'],
  ['KEELSON_TOKEN', 'your token for a shared home'],
  ['KEELSON_TOKEN_FILE', 'a file that holds that token'],
  ['KEELSON_PASSPHRASE', 'for export, import, and home backup and restore'],
  ['KEELSON_RECOVERY_KEY', 'for recover and snapshot restore'],
  ['KEELSON_SITE_TOKEN', 'the join token, for site connect'],
  ['KEELSON_LAB_CACHE', 'where the lab keeps its programs and images'],
  ['KUBECONFIG', 'the file that kubeconfig --merge adds to'],
  ['SSH_AUTH_SOCK', 'your SSH agent, for a spec that uses it'],
  ['NO_COLOR', 'no colours; TERM=dumb also stops the live progress line'],
];

export const EXIT_CODES: [code: string, meaning: string][] = [
  ['0', 'success'],
  ['1', 'failure'],
  ['2', 'a plan or a preview has changes, or a staged rollout is not finished'],
  ['3', 'site connect was shut out by the home'],
  ['130', 'Ctrl-C; the execution goes on'],
];
