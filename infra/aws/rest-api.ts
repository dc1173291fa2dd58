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
import type { ILogGroup } from 'aws-cdk-lib/aws-logs';
import { CfnWebACLAssociation } from 'aws-cdk-lib/aws-wafv2';
import type { Construct } from 'constructs';
import { type Authorization, apiDocument } from './api-document.ts';
import type { Functions } from './functions.ts';
import { STAGE } from './lambda/environment.ts';

interface RestProps {
  name: string;
  authorization: Authorization;
  methods: { method: string; path: string; servedBy: string }[];
  functions: Functions;
  /** Makes it private. Each endpoint gets a host name that leads to this API. */
  endpoints?: IInterfaceVpcEndpoint[];
  policy?: PolicyDocument;
  webAclArn?: string;
  /** Besides the usual one. Each is throttled by itself. */
  moreStages?: string[];
  stageVariables?: Record<string, string>;
  requestsPerSecond: number;
  logs: ILogGroup;
  /** What the access log says of the caller, besides the address. */
  callerFields: Record<string, string>;
  setAccountLogRole: boolean;
}

const { AccessLogField } = gateway;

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

/** A throttled, logged REST API whose methods are Lambda proxies. One by one, API Gateway might refuse to make so many. */
export class Rest extends gateway.SpecRestApi {
  readonly stages: gateway.Stage[];

  constructor(scope: Construct, id: string, props: RestProps) {
    const { name, authorization, methods, functions, endpoints, policy, webAclArn } = props;
    const { requestsPerSecond, moreStages = [] } = props;
    const operations = methods.map((route) => ({ ...route, uri: functions.uriOf(route.servedBy) }));
    // In the document too, since importing one may otherwise clear the policy.
    const document = {
      ...apiDocument(name, authorization, operations),
      'x-amazon-apigateway-policy': policy?.toJSON(),
    };
    const stageOptions = {
      variables: props.stageVariables,
      throttlingRateLimit: requestsPerSecond,
      throttlingBurstLimit: requestsPerSecond * 2,
      accessLogDestination: new gateway.LogGroupLogDestination(props.logs),
      accessLogFormat: accessLogFormat(props.callerFields),
    };
    super(scope, id, {
      restApiName: name,
      apiDefinition: gateway.ApiDefinition.fromInline(document),
      failOnWarnings: true,
      endpointConfiguration: endpoints
        ? {
            types: [gateway.EndpointType.PRIVATE],
            vpcEndpoints: endpoints.length > 0 ? endpoints : undefined,
          }
        : { types: [gateway.EndpointType.REGIONAL] },
      policy,
      cloudWatchRole: props.setAccountLogRole,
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

    for (const { stageArn: resourceArn, node } of this.stages)
      if (webAclArn) new CfnWebACLAssociation(this, `WebAcl.${node.id}`, { resourceArn, webAclArn });
    // One for each method would soon fill the 20 KB of a function's policy.
    for (const servedBy of new Set(methods.map((each) => each.servedBy))) {
      for (const stage of [STAGE, ...moreStages]) {
        functions.named(servedBy).addPermission(`Invoke ${servedBy}${stage === STAGE ? '' : ` ${stage}`}`, {
          scope: this,
          principal: new ServicePrincipal('apigateway.amazonaws.com'),
          sourceArn: this.arnForExecuteApi('*', '/*', stage),
        });
      }
    }
  }

  /** A stage with access logs is refused until the account has its role, which `owner` may be about to set. */
  awaitLogRoleOf(owner: Rest): void {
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
