// Each action imports its own code, which keeps --help, completion and validate quick.
import { defineAgentCommands } from './agent.ts';
import { defineClusterCommands } from './clusters.ts';
import { program } from './common.ts';
import { defineCompletionCommands } from './completion.ts';
import { defineConsoleCommands } from './console.ts';
import { defineFleetCommands } from './fleet.ts';
import { defineFluxCommands } from './flux.ts';
import { addHelp } from './help.ts';
import { defineHomeCommands } from './homes.ts';
import { defineKubeVipCommands } from './kube-vip.ts';
import { defineKubeconfigCommand } from './kubeconfig.ts';
import { defineLabCommands } from './lab.ts';
import { defineNodeCommands } from './node.ts';
import { defineOperationCommands } from './operations.ts';
import { defineRecoverCommand } from './recover.ts';
import { refuseRepeatedOptions } from './repeated-options.ts';
import { defineScopeCommands } from './scopes.ts';
import { defineSpecCommands } from './specs.ts';
import { defineTakeoverCommand } from './takeover.ts';

defineSpecCommands();
defineClusterCommands();
defineKubeconfigCommand();
defineOperationCommands();
defineNodeCommands();
defineTakeoverCommand();
defineRecoverCommand();
defineConsoleCommands();
defineAgentCommands();
defineKubeVipCommands();
defineFluxCommands();
defineFleetCommands();
defineScopeCommands();
defineHomeCommands();
defineLabCommands();
defineCompletionCommands();
refuseRepeatedOptions(program);
addHelp(program);

/** The program with all its commands. Importing it runs none. */
export const keelson = program;
