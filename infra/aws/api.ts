import { AccessLogField, BasePathMapping, DomainName, SecurityPolicy } from 'aws-cdk-lib/aws-apigateway';
import type { ICertificate } from 'aws-cdk-lib/aws-certificatemanager';
import type { IInterfaceVpcEndpoint } from 'aws-cdk-lib/aws-ec2';
import { Effect, type PolicyDocument } from 'aws-cdk-lib/aws-iam';
import { LogGroup, RetentionDays } from 'aws-cdk-lib/aws-logs';
import { Construct } from 'constructs';
import type { Functions } from './functions.ts';
import { GRANTS_STAGE, STAGE } from './lambda/environment.ts';
import { invocationPolicy, Rest } from './rest-api.ts';
import { ROUTES } from './routes.ts';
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
  /**
   * A name of your own for a public API. Point it at `domainTarget` in DNS.
   * @default only API Gateway's own name
   */
  domain?: { name: string; certificate: ICertificate };
}

interface ApiProps extends ApiOptions {
  deployment: string;
  functions: Functions;
  webAclArn?: string;
}

/**
 * It only denies. An Allow here would admit every principal of the account, whatever its own policies say. A public API
 * has one too, since CloudFormation may leave a private API's policy in place unless another replaces it.
 */
function policyFor(endpoint?: IInterfaceVpcEndpoint): PolicyDocument {
  return invocationPolicy(
    Effect.DENY,
    endpoint
      ? { StringNotEquals: { 'aws:SourceVpce': endpoint.vpcEndpointId } }
      : { Bool: { 'aws:SecureTransport': 'false' } },
  );
}

/** The operators' API. Each route is a method of its own, so that IAM can tell them apart. */
export class Api extends Construct {
  readonly rest: Rest;
  readonly domain?: DomainName;
  readonly url: string;
  readonly grantsUrl: string;
  readonly endpoint?: IInterfaceVpcEndpoint;

  constructor(scope: Construct, id: string, props: ApiProps) {
    super(scope, id);
    const {
      deployment,
      functions,
      endpoint,
      domain,
      requestsPerSecond = 100,
      setAccountLogRole = true,
    } = props;
    if (domain && endpoint) throw new Error('A private API cannot have `api.domain`.');
    const rest = new Rest(this, 'Rest', {
      name: deployment,
      authorization: 'sigv4',
      methods: ROUTES,
      functions,
      endpoints: endpoint && [endpoint],
      policy: policyFor(endpoint),
      webAclArn: props.webAclArn,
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
    if (!domain) return;
    const { name: domainName, certificate } = domain;
    this.domain = new DomainName(this, 'Domain', {
      domainName,
      certificate,
      securityPolicy: SecurityPolicy.TLS_1_2,
    });
    for (const [index, basePath] of [STAGE, GRANTS_STAGE].entries())
      new BasePathMapping(this.domain, basePath, {
        domainName: this.domain,
        restApi: rest,
        basePath,
        stage: rest.stages[index],
      });
  }
}
