import { type RestApiBase, UsagePlan } from 'aws-cdk-lib/aws-apigateway';
import type { IInterfaceVpcEndpoint } from 'aws-cdk-lib/aws-ec2';
import { Effect } from 'aws-cdk-lib/aws-iam';
import { LogGroup, RetentionDays } from 'aws-cdk-lib/aws-logs';
import { Construct } from 'constructs';
import { HEARTBEAT_ROUTE } from '../../functions/agent-api/app.ts';
import type { Api } from './api.ts';
import type { Functions } from './functions.ts';
import { PRIVATE_STAGE_VARIABLES } from './lambda/environment.ts';
import { invocationPolicy, Rest } from './rest-api.ts';
import { RETAINED } from './storage.ts';

export interface AgentApiOptions {
  /**
   * Whether agents can also call from the internet. If not, they need a VPC endpoint.
   * @default false
   */
  public?: boolean;
  /**
   * This account's `execute-api` endpoints that get a host name for the private API. An endpoint with private DNS
   * needs none.
   * @default the endpoint of the operators' API, if that is private
   */
  endpoints?: IInterfaceVpcEndpoint[];
  /**
   * Over all callers, for each of the two APIs. An agent calls once a minute unless its spec says otherwise.
   * @default 50, in bursts of twice as many
   */
  requestsPerSecond?: number;
}

interface AgentApiProps extends AgentApiOptions {
  deployment: string;
  functions: Functions;
  webAclArn?: string;
  operators: Api;
}

/** A spec may ask for a heartbeat every second, but for no more. */
const EACH_CLUSTER = { rateLimit: 1, burstLimit: 5 };

/** Where heartbeats arrive. A REST API is either public or private, so there are two, with one function behind them. */
export class AgentApi extends Construct {
  readonly publicApi?: RestApiBase;
  readonly privateApi: RestApiBase;
  /** What an agent is given unless its spec has `agent.endpoint`. */
  readonly url: string;
  /** Through the first of `endpoints`. Without any, it resolves where an endpoint has private DNS. */
  readonly privateUrl: string;
  /** False if it has neither a public API nor an endpoint, and so each spec has to name its own way in. */
  readonly hasDefaultUrl: boolean;
  /** A request without a key of this plan is refused before it costs anything. Each cluster gets one. */
  readonly usagePlan: UsagePlan;

  constructor(scope: Construct, id: string, props: AgentApiProps) {
    super(scope, id);
    const { deployment, functions, operators, webAclArn, requestsPerSecond = 50 } = props;
    const { public: isPublic = false, endpoints = [operators.endpoint ?? []].flat() } = props;
    const common = {
      // The key only chooses a quota. The function checks the cluster's own credential.
      authorization: 'apiKey' as const,
      methods: [{ ...HEARTBEAT_ROUTE, servedBy: 'agent-api' }],
      functions,
      webAclArn,
      requestsPerSecond,
      logs: new LogGroup(this, 'AccessLogs', { retention: RetentionDays.ONE_MONTH, removalPolicy: RETAINED }),
      callerFields: { vpcEndpointId: '$context.identity.vpceId' },
      setAccountLogRole: false,
    };

    // Unless these endpoints are the only way in, any may ask, and a scope decides.
    const isClosed = !isPublic && endpoints.length > 0;
    const listed = { StringEquals: { 'aws:SourceVpce': endpoints.map((each) => each.vpcEndpointId) } };
    const privateApi = new Rest(this, 'Private', {
      ...common,
      name: `${deployment}-agents-private`,
      endpoints,
      policy: invocationPolicy(Effect.ALLOW, isClosed ? listed : undefined),
      stageVariables: PRIVATE_STAGE_VARIABLES,
    });
    const publicApi = isPublic
      ? new Rest(this, 'Public', { ...common, name: `${deployment}-agents` })
      : undefined;
    const apis = [privateApi, publicApi ?? []].flat();
    for (const api of apis) api.awaitLogRoleOf(operators.rest);
    this.usagePlan = new UsagePlan(this, 'Plan', {
      name: `${deployment}-agents`,
      throttle: EACH_CLUSTER,
      apiStages: apis.map((api) => ({ api, stage: api.deploymentStage })),
    });

    this.privateApi = privateApi;
    this.publicApi = publicApi;
    this.hasDefaultUrl = isPublic || isClosed;
    this.privateUrl = privateApi.urlThrough(endpoints[0]);
    this.url = publicApi?.urlThrough() ?? this.privateUrl;
  }
}
