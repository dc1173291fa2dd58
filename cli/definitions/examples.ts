/** By command, then by purpose. A test parses each with the real definitions. */
export const EXAMPLES: Record<string, Record<string, string>> = {
  init: {
    'Write cluster.yml': 'keelson init',
    'Choose the name and the file': 'keelson init --name edge-1 -f edge-1.yml',
    "Refresh the editor's schema": 'keelson init -f keelson.schema.json',
  },
  validate: {
    'Check cluster.yml, without reading a key or dialling a host': 'keelson validate',
    'Get the problems, and the spec with its defaults': 'keelson validate -f edge-1.yml --json',
  },
  plan: {
    'Check every host, and see what would change; it writes nothing to them': 'keelson plan',
    'Keep the plan of another spec as data': 'keelson plan -f edge-1.yml --json > plan.json',
  },
  up: {
    'See the plan of cluster.yml, and approve it': 'keelson up',
    'In a script': 'keelson up -f edge-1.yml --yes',
    'Remove the node w2, as planned against generation 7': 'keelson up --yes --confirm w2@7',
  },
  kubeconfig: {
    "Add a credential for 24 hours to kubectl's file": 'keelson kubeconfig edge-1 --merge',
    'Write a short-lived one to a file': 'keelson kubeconfig edge-1 --ttl 30m -o edge-1.kubeconfig',
    "Issue a node's own": 'keelson kubeconfig edge-1 --type worker --node w1',
  },
  destroy: {
    "Clean every host, and delete the cluster's spec and keys": 'keelson destroy edge-1',
    'Without a question, although a host is gone': 'keelson destroy edge-1 --yes --force',
  },
  list: {
    'Every cluster of this home': 'keelson list',
    'Those with a label, as data': 'keelson list -l env=prod --json',
  },
  status: {
    "As of the last run or check, with the agent's latest inventory": 'keelson status edge-1',
    'In a script': 'keelson status edge-1 --json | jq .conditions',
  },
  outputs: {
    'Addresses and hosts': 'keelson outputs edge-1',
    'Also the CA, and a credential for 24 hours': 'keelson outputs edge-1 --json',
  },
  executions: {
    'Past and running executions': 'keelson executions edge-1',
    'The plan and the steps of one': 'keelson executions edge-1 "$id"',
    'Watch it again after Ctrl-C': 'keelson executions edge-1 "$id" --follow',
  },
  diagnose: {
    'See what is wrong on one node': 'keelson diagnose edge-1 --node w1',
    'Collect every host into a folder': 'keelson diagnose edge-1 -o report',
    'Write one archive for a bug report': 'keelson diagnose edge-1 --archive report.tar.gz',
  },
  console: {
    'Print a link to the console': 'keelson console',
    'On a fixed port, with a spec from elsewhere': 'keelson console --port 8080 -f ../edge-1.yml',
  },
  reconcile: { 'Put back what was changed by hand': 'keelson reconcile edge-1' },
  suspend: {
    'Keep the schedule off a cluster': 'keelson suspend edge-1',
    'Work on one node undisturbed': 'keelson suspend edge-1 --node w1',
  },
  resume: {
    'Let the schedule repair it again': 'keelson resume edge-1',
    'Take one node off hold': 'keelson resume edge-1 --node w1',
  },
  cancel: {
    'Stop all that runs on a cluster': 'keelson cancel edge-1',
    'Stop one execution': 'keelson cancel edge-1 "$id"',
  },
  'snapshot save': { 'Before a risky change': 'keelson snapshot save edge-1 --snapshot before-cleanup' },
  'snapshot list': { 'See what can be restored': 'keelson snapshot list edge-1' },
  'snapshot restore': {
    'Go back to a snapshot': 'keelson snapshot restore edge-1 --snapshot before-cleanup',
    'From a home that does not have the cluster':
      'keelson snapshot restore edge-1 --snapshot latest -f edge-1.yml --recovery-key-file edge-1.key',
  },
  'snapshot key': {
    'Keep it apart from the home and the backups': 'keelson snapshot key edge-1 > edge-1.key',
  },
  rotate: {
    "Renew the kubelets' certificates": 'keelson rotate certificates edge-1 --service kubelet',
    'Bring in new CAs': 'keelson rotate ca edge-1',
    'Then stop trusting the old ones': 'keelson rotate ca edge-1 --finish',
  },
  trust: { 'After w1 was rebuilt': 'keelson trust edge-1 w1 --fingerprint "$fingerprint"' },
  'node reset': {
    'See what the host of w2 holds, and confirm its cleaning by name': 'keelson node reset w2',
    'In a script, with the mark that was shown': 'keelson node reset -f old.yml w2 --confirm w2@3fa81c07',
  },
  link: {
    'From a context of your kubeconfig':
      'keelson link shop --kubeconfig ~/.kube/config --context shop --label env=prod',
    'A cluster that Keelson cannot dial': 'keelson link plant --external',
  },
  unlink: {
    'Let a linked cluster go': 'keelson unlink shop',
    'Forget one that no longer exists': 'keelson unlink shop --yes --force',
  },
  convert: { "Modernise RKE's file": 'keelson convert -f cluster.yml > keelson.yml' },
  recover: {
    'After the home was lost': 'keelson recover -f cluster.yml --recovery-key-file edge-1.key',
    'See what the hosts hold': 'keelson recover -f cluster.yml --report',
  },
  takeover: {
    'See what would happen': 'keelson takeover -f cluster.yml --state cluster.rkestate --report',
    'Take it over in place': 'keelson takeover -f cluster.yml --state cluster.rkestate',
    'Once you are satisfied': 'keelson takeover --finish prod',
    'Or go back': 'keelson takeover --undo prod',
  },
  flux: {
    'The compliance of each configuration': 'keelson flux edge-1',
    'The objects of one': 'keelson flux edge-1 apps',
  },
  extensions: {
    'The compliance of each extension': 'keelson extensions edge-1',
    'The objects of one': 'keelson extensions edge-1 metrics',
  },
  'fleet plan': { 'See which clusters would change': 'keelson fleet plan -f platform.yml' },
  'fleet apply': {
    'See the plan, and roll it out': 'keelson fleet apply -f platform.yml',
    'In a script, without one cluster': 'keelson fleet apply -f platform.yml --yes --skip edge-2',
  },
  'fleet list': { 'Every configuration, with its revision': 'keelson fleet list' },
  'fleet show': { 'See how far a rollout has come': 'keelson fleet show platform' },
  'fleet cancel': { 'Stop a rollout': 'keelson fleet cancel platform' },
  'fleet remove': { 'Withdraw it, with a question for each cluster': 'keelson fleet remove platform' },
  'agent rotate': { "Replace the agent's credential": 'keelson agent rotate edge-1' },
  'agent revoke': { 'After the credential has leaked': 'keelson agent revoke edge-1' },
  'scope list': { 'Every scope': 'keelson scope list' },
  'scope show': { 'Its clusters and endpoint connections': 'keelson scope show plant' },
  'scope set': {
    'Create a scope': 'keelson scope set plant',
    'Let its agents call from the internet too': 'keelson scope set plant --public-network-access Enabled',
  },
  'scope delete': { 'Once its clusters are out': 'keelson scope delete plant' },
  'scope add': { 'Put edge-1 in the scope': 'keelson scope add plant edge-1' },
  'scope remove': { 'Take edge-1 out of it': 'keelson scope remove plant edge-1' },
  'scope approve': {
    'Allow an endpoint': 'keelson scope approve plant vpce-0a1b2c3d --description "The VPC of the plant"',
  },
  'scope reject': { 'Refuse an endpoint': 'keelson scope reject plant vpce-0a1b2c3d' },
  'scope request': {
    'List an endpoint for someone else to decide': 'keelson scope request plant vpce-0a1b2c3d',
  },
  'scope disconnect': { 'Forget an endpoint': 'keelson scope disconnect plant vpce-0a1b2c3d' },
  serve: {
    'Keep the embedded home running': 'keelson serve',
    'Look for due clusters every minute': 'keelson serve --tick 1m',
    'As a service that can raise an alarm':
      'keelson serve --install --metrics 127.0.0.1:9464 --webhook-file hook.txt',
  },
  deploy: {
    'The first time in an account and region': 'keelson deploy --bootstrap',
    'For hosts that only a VPC reaches':
      'keelson deploy --vpc vpc-0a1b2c3d --subnets subnet-0a1b,subnet-2c3d',
    'Read the template first': 'keelson deploy --dry-run',
  },
  'home backup': {
    'After each change': 'keelson home backup -o home.backup --passphrase-file passphrase.txt',
  },
  'home restore': {
    'Into a new home': 'keelson home restore -f home.backup --passphrase-file passphrase.txt',
  },
  'home check': {
    'Look for damage': 'keelson home check',
    'Give up a damaged history': 'keelson home check --discard',
  },
  export: { 'In the old home': 'keelson export edge-1 -o edge-1.keelson --passphrase-file passphrase.txt' },
  import: { 'In the new home': 'keelson import -f edge-1.keelson --passphrase-file passphrase.txt' },
  'render agent': {
    "The agent's objects, from cluster.yml": 'keelson render agent',
    'Install it in a cluster that Keelson cannot dial':
      'keelson render agent --cluster plant | kubectl apply -f -',
  },
  'render kube-vip': { 'For one control plane, with its roles': 'keelson render kube-vip --node c2 --rbac' },
  'render flux': { 'What Flux would be given': 'keelson render flux -f edge-1.yml' },
  artifacts: {
    'List the files and images': 'keelson artifacts',
    'Fill a mirror for a site with no internet': 'keelson artifacts -o mirror --arch amd64 --arch arm64',
  },
  'lab up': {
    'Two machines, and a spec for them': 'keelson lab up --control-planes 1 --workers 1',
    'The default versions, on one virtual machine': 'keelson lab up --current --vms 1 --control-planes 0',
  },
  'lab down': { 'Remove the lab': 'keelson lab down' },
  'lab exec': {
    'Build a cluster from the spec that lab up printed': 'keelson lab exec -- keelson up -f "$spec"',
  },
  completion: {
    'In ~/.bashrc': 'eval "$(keelson completion bash)"',
    'In ~/.zshrc, after compinit': 'eval "$(keelson completion zsh)"',
    'In ~/.config/fish/config.fish': 'keelson completion fish | source',
  },
};
