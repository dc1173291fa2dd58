// A subject's commands.ts imports nothing large until an action runs, which keeps --help and completion quick.

import { defineAudit, defineGrants, defineTokens } from './access/commands.ts';
import { defineAgent, defineRenderAgent } from './agent/commands.ts';
import { defineApply, defineDestroy } from './apply/commands.ts';
import { defineArtifacts } from './artifacts/commands.ts';
import { defineBundle } from './bundle/commands.ts';
import { defineCompletion } from './completion/commands.ts';
import { defineConsole } from './console/commands.ts';
import { defineDiagnose } from './diagnose/commands.ts';
import { defineCancel, defineExecutions } from './executions/commands.ts';
import { defineFleet } from './fleet/commands.ts';
import { defineFlux, defineRenderFlux } from './flux/commands.ts';
import { defineHomes } from './home/commands.ts';
import { defineKeys } from './keys/commands.ts';
import { defineRenderKubeVip } from './kube-vip/commands.ts';
import { defineCredential, defineKubeconfig } from './kubeconfig/commands.ts';
import { defineLab } from './lab/commands.ts';
import { defineLink } from './link/commands.ts';
import { defineNode } from './node/commands.ts';
import { program } from './program/define.ts';
import { addHelp } from './program/help.ts';
import { refuseRepeatedOptions } from './program/repeated-options.ts';
import { defineRecover } from './recover/commands.ts';
import { defineRepair } from './repair/commands.ts';
import { defineScopes } from './scopes/commands.ts';
import { defineSites } from './site/commands.ts';
import { defineSnapshot } from './snapshot/commands.ts';
import { defineSpec } from './spec/commands.ts';
import { defineStatus } from './status/commands.ts';
import { defineTakeover } from './takeover/commands.ts';

/** In the order of --help. */
const GROUPS = {
  'Build a cluster': [defineSpec, defineApply, defineKubeconfig, defineDestroy],
  'See what is going on': [defineStatus, defineExecutions, defineDiagnose, defineConsole],
  'Keep it running': [defineRepair, defineCancel, defineSnapshot, defineKeys, defineNode],
  'Clusters that exist already': [defineLink, defineTakeover],
  'Flux and agents': [defineFlux, defineFleet, defineAgent, defineScopes],
  'Hosts that are cut off': [defineBundle, defineSites],
  Teams: [defineGrants, defineTokens, defineAudit, defineCredential],
  'Homes, which hold the state': [defineHomes, defineRecover],
  Tools: [
    defineRenderAgent,
    defineRenderKubeVip,
    defineRenderFlux,
    defineArtifacts,
    defineLab,
    defineCompletion,
  ],
};

for (const [heading, definitions] of Object.entries(GROUPS)) {
  program.commandsGroup(`${heading}:`);
  for (const define of definitions) define();
}
refuseRepeatedOptions(program);
addHelp(program);

/** The program with all its commands. Importing it runs none. */
export const keelson = program;
