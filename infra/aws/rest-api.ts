import { Stack } from 'aws-cdk-lib';
import * as gateway from 'aws-cdk-lib/aws-apigateway';
import type { IInterfaceVpcEndpoint } from 'aws-cdk-lib/aws-ec2';
import {
  AnyPrincipal,
  type Effect,
  PolicyDocument,
  PolicyStatement,
  ServicePrincipal,
} from 'aws-cdk-lib/aws-iam';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import type { ILogGroup } from 'aws-cdk-lib/aws-logs';
import type { Construct } from 'constructs';
import { STAGE } from './lambda/environment.ts';

interface RestProps {
  name: string;
  authorization: gateway.AuthorizationType;
  methods: { method: string; path: string; handler: IFunction }[];
  /** Makes it private. Each endpoint gets a host name that leads to this API. */
  privateLink?: { endpoints: IInterfaceVpcEndpoint[]; policy: PolicyDocument };
  /** Besides the usual one. Each is throttled by itself. */
  moreStages?: string[];
  stageVariables?: Record<string, string>;
  requestsPerSecond: number;
  logs: ILogGroup;
  /** What the access log says of the caller, besides the address. */
  callerFields: Record<string, string>;
  setAccountLogRole: boolean;
}

const { ResponseType, AccessLogField } = gateway;

/** The answers that API Gateway gives by itself, and their codes in our error format. */
const ERROR_CODES: [gateway.ResponseType, string][] = [
  [ResponseType.MISSING_AUTHENTICATION_TOKEN, 'Unauthenticated'],
  [ResponseType.ACCESS_DENIED, 'Forbidden'],
  [ResponseType.THROTTLED, 'Throttled'],
  [ResponseType.DEFAULT_4XX, 'Refused'],
  [ResponseType.DEFAULT_5XX, 'Unavailable'],
];
const SIGNATURE_ERROR_CODES: typeof ERROR_CODES = [
  [ResponseType.INVALID_SIGNATURE, 'Unauthenticated'],
  [ResponseType.EXPIRED_TOKEN, 'Unauthenticated'],
];

function accessLogFormat(callerFields: Record<string, string>): gateway.AccessLogFormat {
  const fields = {
    time: AccessLogField.contextRequestTime(),
    requestId: AccessLogField.contextRequestId(),
    ...callerFields,
    sourceIp: AccessLogField.contextIdentitySourceIp(),
    method: AccessLogField.contextHttpMethod(),
    path: AccessLogField.contextPath(),
    status: AccessLogField.contextStatus(),
    milliseconds: AccessLogField.contextResponseLatency(),
  };
  return gateway.AccessLogFormat.custom(JSON.stringify(fields));
}

/** A resource policy about every caller and every method. */
export function invocationPolicy(effect: Effect, conditions?: Record<string, object>): PolicyDocument {
  const statement = new PolicyStatement({
    effect,
    principals: [new AnyPrincipal()],
    actions: ['execute-api:Invoke'],
    resources: ['execute-api:/*'],
    conditions,
  });
  return new PolicyDocument({ statements: [statement] });
}

/** A throttled, logged REST API whose methods are Lambda proxies. */
export class Rest extends gateway.RestApi {
  private readonly stages: gateway.Stage[];

  constructor(scope: Construct, id: string, props: RestProps) {
    const { authorization, methods, privateLink, requestsPerSecond, moreStages = [] } = props;
    const vpcEndpoints = privateLink?.endpoints.length ? privateLink.endpoints : undefined;
    const stageOptions = {
      variables: props.stageVariables,
      throttlingRateLimit: requestsPerSecond,
      throttlingBurstLimit: requestsPerSecond * 2,
      accessLogDestination: new gateway.LogGroupLogDestination(props.logs),
      accessLogFormat: accessLogFormat(props.callerFields),
    };
    super(scope, id, {
      restApiName: props.name,
      endpointConfiguration: privateLink
        ? { types: [gateway.EndpointType.PRIVATE], vpcEndpoints }
        : { types: [gateway.EndpointType.REGIONAL] },
      policy: privateLink?.policy,
      cloudWatchRole: props.setAccountLogRole,
      defaultMethodOptions: { authorizationType: authorization },
      deployOptions: { ...stageOptions, stageName: STAGE },
    });
    // CDK's own output has a URL that a private API does not answer on.
    this.node.tryRemoveChild('Endpoint');
    const deployment = this.latestDeployment as gateway.Deployment;
    this.stages = [
      this.deploymentStage,
      ...moreStages.map(
        (stageName) =>
          new gateway.Stage(this, `Stage.${stageName}`, { ...stageOptions, stageName, deployment }),
      ),
    ];
    this.awaitLogRoleOf(this);

    for (const { method, path, handler } of methods) {
      const integration = new gateway.AwsIntegration({
        proxy: true,
        service: 'lambda',
        path: `2015-03-31/functions/${handler.functionArn}/invocations`,
      });
      this.root.resourceForPath(path).addMethod(method, integration);
    }
    // LambdaIntegration adds one for each method, which would soon fill the 20 KB of a function's policy.
    for (const handler of new Set(methods.map((each) => each.handler))) {
      for (const stage of [STAGE, ...moreStages]) {
        handler.addPermission(`Invoke ${handler.node.scope?.node.id}${stage === STAGE ? '' : ` ${stage}`}`, {
          scope: this,
          principal: new ServicePrincipal('apigateway.amazonaws.com'),
          sourceArn: this.arnForExecuteApi('*', '/*', stage),
        });
      }
    }

    const isSigned = authorization === gateway.AuthorizationType.IAM;
    for (const [type, code] of [...ERROR_CODES, ...(isSigned ? SIGNATURE_ERROR_CODES : [])]) {
      const body = `{"error":{"code":"${code}","message":$context.error.messageString}}`;
      this.addGatewayResponse(type.responseType, { type, templates: { 'application/json': body } });
    }
  }

  /** A stage with access logs is refused until the account has its role, which `owner` may be about to set. */
  awaitLogRoleOf(owner: gateway.RestApi): void {
    const account = owner.node.tryFindChild('Account');
    if (account) for (const stage of this.stages) stage.node.addDependency(account);
  }

  /**
   * An endpoint's own name leads to it whether or not it has private DNS. Unlike `url`, this does not refer to the
   * stage, so a function behind the API may be given it.
   */
  urlThrough(endpoint?: IInterfaceVpcEndpoint, stage = STAGE): string {
    const { region, urlSuffix } = Stack.of(this);
    const label = endpoint ? `${this.restApiId}-${endpoint.vpcEndpointId}` : this.restApiId;
    return `https://${label}.execute-api.${region}.${urlSuffix}/${stage}`;
  }
}
