import { runSimulation } from '@cloud-copilot/iam-simulate';
import { MOTO_ACCOUNT } from './moto.ts';
import { arn, type RestApi, type Statement, type Template } from './template.ts';

/** What IAM is asked about a call. */
export interface Access {
  action: string;
  resource: string;
  context?: Record<string, string | string[]>;
}

export interface Call extends Access {
  /** The function that made it. */
  by: string;
}

/** The simulator drops a context key that ends in a free name, unless it is a tag. Both sides get the same new name. */
function respelled<Value>(value: Value): Value {
  return JSON.parse(
    JSON.stringify(value).replaceAll('kms:EncryptionContext:', 'aws:PrincipalTag/encryption-'),
  );
}

/** Decides as IAM would, with the template's own key and API policies. */
export async function isAllowed(
  template: Template,
  statements: Statement[],
  { action, resource, context = {} }: Access,
): Promise<boolean> {
  const resourcePolicies: Record<string, (() => unknown) | undefined> = {
    // A key that the stack is given has to leave it to IAM, as a new one does.
    kms: () =>
      template.all('AWS::KMS::Key')[0]?.Properties.KeyPolicy ?? {
        Version: '2012-10-17',
        Statement: {
          Effect: 'Allow',
          Principal: { AWS: `arn:aws:iam::${MOTO_ACCOUNT}:root` },
          Action: 'kms:*',
          Resource: '*',
        },
      },
    'execute-api': () => {
      const apis = template.all('AWS::ApiGateway::RestApi');
      const { Properties, ref } = apis.find((api) => resource.includes(`:${api.ref}/`)) ?? {};
      // API Gateway expands this short form.
      const expanded = JSON.stringify(Properties?.Policy)?.replace(
        'execute-api:/',
        arn('execute-api', `${ref}/`),
      );
      return expanded && JSON.parse(expanded);
    },
  };
  const result = await runSimulation(
    {
      request: {
        principal: `arn:aws:iam::${MOTO_ACCOUNT}:role/subject`,
        action,
        resource: { resource, accountId: MOTO_ACCOUNT },
        contextVariables: respelled(context),
      },
      identityPolicies:
        statements.length > 0
          ? [{ name: 'subject', policy: { Version: '2012-10-17', Statement: respelled(statements) } }]
          : [],
      resourcePolicy: resourcePolicies[action.split(':')[0] ?? '']?.(),
      serviceControlPolicies: [],
      resourceControlPolicies: [],
    },
    {},
  );
  if (result.resultType === 'error')
    throw new Error(`${action} on ${resource}: ${JSON.stringify(result.errors)}`);
  return result.overallResult === 'Allowed';
}

export function invocation({ ref, stage }: RestApi, method: string, path: string): Access {
  const resource = arn('execute-api', `${ref}/${stage.StageName}/${method}${path}`);
  return { action: 'execute-api:Invoke', resource };
}

/** The calls that their functions' roles do not allow, in words. `keep` can take statements out of the roles. */
export async function deniedCalls(
  template: Template,
  calls: Call[],
  keep: (statement: Statement) => boolean = () => true,
): Promise<string[]> {
  const denied: string[] = [];
  for (const by of new Set(calls.map((call) => call.by))) {
    const statements = template.statementsOf(by).filter(keep);
    for (const call of calls.filter((each) => each.by === by)) {
      if (await isAllowed(template, statements, call)) continue;
      denied.push(`${by}: ${call.action} on ${call.resource} with ${JSON.stringify(call.context ?? {})}`);
    }
  }
  return denied;
}

/** The permissions in use that could be taken from a role without `deniedCalls` noticing. There should be none. */
export async function unnoticedRemovals(template: Template, calls: Call[]): Promise<string[]> {
  const unnoticed: string[] = [];
  for (const [name, call] of new Map(calls.map((each) => [`${each.by}: ${each.action}`, each]))) {
    const denied = await deniedCalls(
      template,
      [call],
      ({ Action }) => ![Action].flat().includes(call.action),
    );
    if (denied.length === 0) unnoticed.push(name);
  }
  return unnoticed;
}
