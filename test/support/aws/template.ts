import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { App, type Stack } from 'aws-cdk-lib';
import { createStack } from '../../../infra/aws/stack.ts';
import { MOTO_ACCOUNT, MOTO_REGION } from './moto.ts';

export const PRIVATE_OPTIONS = {
  vpc: 'vpc-0a1b2c3d',
  subnets: 'subnet-0a1b2c3d,subnet-1a1b2c3d',
  privateApi: 'true',
  alarmTopic: `arn:aws:sns:${MOTO_REGION}:${MOTO_ACCOUNT}:alarms`,
};

const iam = `arn:aws:iam::${MOTO_ACCOUNT}`;

/** Each combination that the manual shows is one of these, or a part of one. */
export const OPTION_SETS = {
  default: {},
  private: PRIVATE_OPTIONS,
  company: {
    vpc: 'vpc-0a1b2c3d',
    subnets: 'subnet-0a1b2c3d',
    publicAgentApi: 'true',
    sites: 'true',
    secrets: 'secrets_manager:keelson/*,secrets_manager:one,ssm:/keelson/*',
    key: arn('kms', 'key/1234abcd-12ab-34cd-56ef-1234567890ab'),
    permissionsBoundary: `${iam}:policy/boundary`,
    tags: 'team=platform,cost centre=a=b',
    domain: 'keelson.example.com',
    certificate: arn('acm', 'certificate/1234abcd-12ab-34cd-56ef-1234567890ab'),
    webAcl: arn('wafv2', 'regional/webacl/edge/1234abcd-12ab-34cd-56ef-1234567890ab'),
    reservedConcurrency: 'api=10,agent-api=5',
    machineLogs: 'true',
    tracing: 'true',
  },
  adopting: {
    vpc: 'vpc-0a1b2c3d',
    subnets: 'subnet-0a1b2c3d',
    securityGroups: 'sg-0a1b2c3d',
    apiEndpoint: 'vpce-2a1b2c3d',
    agentEndpoints: 'vpce-0a1b2c3d,vpce-1a1b2c3d',
    publicAgentApi: 'true',
    keepAccountLogRole: 'true',
    table: 'kept-table',
    key: arn('kms', 'key/1234abcd-12ab-34cd-56ef-1234567890ab'),
    bucket: 'kept-bucket',
  },
};

export interface Resource {
  Type: string;
  // biome-ignore lint/suspicious/noExplicitAny: each of CloudFormation's types has a shape of its own
  Properties: Record<string, any>;
  DependsOn?: string[];
  DeletionPolicy?: string;
  UpdateReplacePolicy?: string;
}

export interface TemplateJson {
  Resources: Record<string, Resource>;
  Outputs: Record<string, { Value: unknown }>;
}

export interface Statement {
  Effect: string;
  Action: string | string[];
  Resource: string | string[];
  Condition?: object;
}

export interface RestApi {
  ref: string;
  Properties: Resource['Properties'];
  /** The one that is asked for, of these. */
  stage: Resource['Properties'];
  stages: Resource['Properties'][];
  responses: Record<string, { responseTemplates: Record<string, string> }>;
  methods: { method: string; path: string; authorization: string; servedBy: string }[];
}

const API_NAMES = { operators: /^[^-]+$/, public: /-agents$/, private: /-agents-private$/ };

/** Synthesizes the app. `prepare` may add to it first. */
export function synthesize(
  context: Record<string, unknown> = {},
  prepare?: (stack: Stack) => void,
): TemplateJson {
  const outdir = mkdtempSync(join(tmpdir(), 'keelson-cdk-'));
  // AWS's validator takes ten seconds. The test of `keelson deploy` runs it.
  process.env.CDK_VALIDATION = 'false';
  try {
    const stack = createStack({ outdir, context, autoSynth: false });
    prepare?.(stack);
    return (App.of(stack) as App).synth().getStackByName(stack.stackName).template;
  } finally {
    delete process.env.CDK_VALIDATION;
    rmSync(outdir, { recursive: true, force: true });
  }
}

export function arn(service: string, resource: string): string {
  return `arn:aws:${service}:${MOTO_REGION}:${MOTO_ACCOUNT}:${resource}`;
}

const PSEUDO_PARAMETERS: Record<string, string | undefined> = {
  'AWS::Partition': 'aws',
  'AWS::Region': MOTO_REGION,
  'AWS::AccountId': MOTO_ACCOUNT,
  'AWS::URLSuffix': 'amazonaws.com',
};

const ARNS: Record<string, ((name: string) => string) | undefined> = {
  'AWS::DynamoDB::Table': (name) => arn('dynamodb', `table/${name}`),
  'AWS::KMS::Key': (name) => arn('kms', `key/${name}`),
  'AWS::S3::Bucket': (name) => `arn:aws:s3:::${name}`,
  'AWS::Lambda::Function': (name) => arn('lambda', `function:${name}`),
  'AWS::Logs::LogGroup': (name) => arn('logs', `log-group:${name}:*`),
};

/** A template with its references resolved: to `physicalIds` where they are known, or else to logical ids. */
export class Template {
  private readonly resolved = new Map<string, ReturnType<Template['all']>>();

  constructor(
    readonly json: TemplateJson,
    private readonly physicalIds: Record<string, string | undefined> = {},
  ) {}

  /** The resources of a type, each with its resolved properties and what a `Ref` to it gives. */
  all(type: string): (Resource & { id: string; ref: string })[] {
    const found =
      this.resolved.get(type) ??
      Object.entries(this.json.Resources)
        .filter(([, { Type }]) => Type === type)
        .map(([id, resource]) => ({ ...(this.resolve(resource) as Resource), id, ref: this.ref(id) }));
    this.resolved.set(type, found);
    return found;
  }

  only(type: string): Resource & { id: string; ref: string } {
    const [first, ...others] = this.all(type);
    if (!first || others.length > 0) throw new Error(`The template does not have exactly one ${type}.`);
    return first;
  }

  output(name: string): string {
    return String(this.resolve(this.json.Outputs[name]?.Value));
  }

  /** The properties of each function, by the name of its bundle. */
  functions(): Map<string, Resource['Properties']> {
    const all = this.all('AWS::Lambda::Function').map(({ Properties }) => Properties);
    return new Map(all.map((properties) => [properties.Handler.split('.')[0], properties]));
  }

  /** The bundle of the function that an ARN, or an integration's URI, names. */
  functionAt(target: string): string {
    const name = /:function:([\w-]+)/.exec(target)?.[1];
    const found = this.all('AWS::Lambda::Function').find(({ ref }) => ref === (name ?? target));
    if (!found) throw new Error(`The template has no function ${target}.`);
    return found.Properties.Handler.split('.')[0];
  }

  /** All that a function's role allows. */
  statementsOf(name: string): Statement[] {
    const role = this.functions().get(name)?.Role;
    const attached = this.all('AWS::IAM::Role').find(({ ref }) => `${ref}.Arn` === role)?.Properties
      .ManagedPolicyArns;
    // What does not fit a role's own policy, CDK moves into a managed one.
    return [...this.all('AWS::IAM::Policy'), ...this.all('AWS::IAM::ManagedPolicy')]
      .filter(
        ({ Properties, ref }) =>
          attached?.includes(ref) || Properties.Roles?.some((each: string) => `${each}.Arn` === role),
      )
      .flatMap(({ Properties }) => Properties.PolicyDocument.Statement);
  }

  /** The managed policy that an output of the stack names. */
  policy(name: string): Statement[] {
    const policies = this.all('AWS::IAM::ManagedPolicy');
    return policies.find(({ ref }) => ref === this.output(`${name}Policy`))?.Properties.PolicyDocument
      .Statement;
  }

  /** The operators' API, or one of the agents'. */
  api(which: keyof typeof API_NAMES = 'operators', stage = 'api'): RestApi {
    const api = this.all('AWS::ApiGateway::RestApi').find((each) =>
      API_NAMES[which].test(each.Properties.Name),
    );
    if (!api) throw new Error(`The template has no ${which} API.`);
    const own = (type: string): Resource['Properties'][] =>
      this.all(`AWS::ApiGateway::${type}`)
        .map(({ Properties }) => Properties)
        .filter(({ RestApiId }) => RestApiId === api.ref);
    const { paths, components, 'x-amazon-apigateway-gateway-responses': responses } = api.Properties.Body;
    const methods = Object.entries<Resource['Properties']>(paths).flatMap(([path, operations]) =>
      Object.entries(operations).map(([method, operation]) => {
        const scheme = components.securitySchemes[Object.keys(operation.security[0])[0]];
        return {
          method: method.toUpperCase(),
          path,
          authorization: scheme['x-amazon-apigateway-authtype'] ?? scheme.name,
          servedBy: this.functionAt(operation['x-amazon-apigateway-integration'].uri),
        };
      }),
    );
    return {
      ...api,
      stage: own('Stage').find(({ StageName }) => StageName === stage) ?? {},
      stages: own('Stage'),
      responses,
      methods,
    };
  }

  private ref(id: string): string {
    const { FunctionName, StateMachineName } = this.json.Resources[id]?.Properties ?? {};
    if (StateMachineName) return arn('states', `stateMachine:${StateMachineName}`);
    return PSEUDO_PARAMETERS[id] ?? FunctionName ?? this.physicalIds[id] ?? id;
  }

  private resolve(value: unknown): unknown {
    if (Array.isArray(value)) return value.map((item) => this.resolve(item));
    if (typeof value !== 'object' || value === null) return value;
    if ('Ref' in value) return this.ref(String(value.Ref));
    if ('Fn::Sub' in value) return String(value['Fn::Sub']).replace(/\$\{(.+?)\}/g, (_, id) => this.ref(id));
    if ('Fn::Join' in value) {
      const [separator, parts] = this.resolve(value['Fn::Join']) as [string, string[]];
      return parts.join(separator);
    }
    if ('Fn::GetAtt' in value) {
      const [id, attribute] = value['Fn::GetAtt'] as [string, string];
      const arnOf = attribute === 'Arn' ? ARNS[this.json.Resources[id]?.Type ?? ''] : undefined;
      return arnOf?.(this.ref(id)) ?? `${this.ref(id)}.${attribute}`;
    }
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, this.resolve(item)]));
  }
}
