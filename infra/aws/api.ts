import { AccessLogField, AuthorizationType, type RestApi } from 'aws-cdk-lib/aws-apigateway';
import type { IInterfaceVpcEndpoint } from 'aws-cdk-lib/aws-ec2';
import { Effect, type PolicyDocument } from 'aws-cdk-lib/aws-iam';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { LogGroup, RetentionDays } from 'aws-cdk-lib/aws-logs';
import { Construct } from 'constructs';
import { GRANTS_STAGE } from './lambda/environment.ts';
import { invocationPolicy, Rest } from './rest-api.ts';
import { type ApiFunctionName, ROUTES } from './routes.ts';
import { RETAINED } from './storage.ts';

export interface ApiOptions {
  /**
   * Makes the API private: it answers only through this `execute-api` endpoint.
   * @default a public, regional API
   */
  endpoint?: IInterfaceVpcEndpoint;
  /**
   * Over all callers of each of the two URLs. A command that follows an execution makes up to eight requests a second.
   * @default 100, in bursts of twice as many
   */
  requestsPerSecond?: number;
  /**
   * API Gateway writes access logs with one role for the whole account and region. Turn this off if that is set.
   * @default true
   */
  setAccountLogRole?: boolean;
}

interface ApiProps extends ApiOptions {
  deployment: string;
  functionOf(name: ApiFunctionName): IFunction;
}

/** It only denies. An Allow here would admit every principal of the account, whatever its own policies say. */
function onlyThrough(endpoint: IInterfaceVpcEndpoint): PolicyDocument {
  return invocationPolicy(Effect.DENY, { StringNotEquals: { 'aws:SourceVpce': endpoint.vpcEndpointId } });
}

/** The operators' API. Each route is a method of its own, so that IAM can tell them apart. */
export class Api extends Construct {
  readonly rest: RestApi;
  readonly url: string;
  readonly grantsUrl: string;
  readonly endpoint?: IInterfaceVpcEndpoint;

  constructor(scope: Construct, id: string, props: ApiProps) {
    super(scope, id);
    const { deployment, functionOf, endpoint, requestsPerSecond = 100, setAccountLogRole = true } = props;
    const rest = new Rest(this, 'Rest', {
      name: deployment,
      authorization: AuthorizationType.IAM,
      methods: ROUTES.map(({ method, path, servedBy }) => ({ method, path, handler: functionOf(servedBy) })),
      privateLink: endpoint && { endpoints: [endpoint], policy: onlyThrough(endpoint) },
      moreStages: [GRANTS_STAGE],
      requestsPerSecond,
      logs: new LogGroup(this, 'AccessLogs', { retention: RetentionDays.ONE_YEAR, removalPolicy: RETAINED }),
      callerFields: { caller: AccessLogField.contextIdentityUserArn() },
      setAccountLogRole,
    });
    this.rest = rest;
    this.url = rest.urlThrough(endpoint);
    this.grantsUrl = rest.urlThrough(endpoint, GRANTS_STAGE);
    this.endpoint = endpoint;
  }
}
