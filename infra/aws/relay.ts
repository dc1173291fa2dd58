import { Stack } from 'aws-cdk-lib';
import { CfnApi, CfnIntegration, CfnRoute, CfnStage } from 'aws-cdk-lib/aws-apigatewayv2';
import { ManagedPolicy, PolicyStatement, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { Construct } from 'constructs';
import { type Surroundings, statementsFor } from './permissions.ts';

const STAGE = 'relay';
/** Anyone can ask to connect, so this bounds what strangers can cost. */
const CONNECTS = { ThrottlingRateLimit: 20, ThrottlingBurstLimit: 200 };
const MESSAGES = { throttlingRateLimit: 2000, throttlingBurstLimit: 2000 };

/** A WebSocket API, at which steps meet the connectors of sites. It is public, since those are anywhere. */
export class Relay extends Construct {
  /** What connectors and steps dial. It does not refer to the stage, so the function behind it may be given it. */
  readonly url: string;
  /** For every step that dials hosts. */
  readonly dialling: ManagedPolicy;
  private readonly api: CfnApi;

  constructor(scope: Construct, id: string, surroundings: Surroundings) {
    super(scope, id);
    this.api = new CfnApi(this, 'Api', {
      name: `${surroundings.deployment}-relay`,
      protocolType: 'WEBSOCKET',
      routeSelectionExpression: '$request.body.type',
    });
    const { region, urlSuffix } = Stack.of(this);
    this.url = `https://${this.api.ref}.execute-api.${region}.${urlSuffix}/${STAGE}`;
    this.dialling = new ManagedPolicy(this, 'Dialling', {
      description: "Lets Keelson's steps reach sites",
      statements: statementsFor([{ query: ['CONNECTORS'], put: ['TICKETS'] }], surroundings),
    });
  }

  managing(): PolicyStatement {
    return new PolicyStatement({
      actions: ['execute-api:ManageConnections'],
      resources: [this.arnOf(`${STAGE}/*/@connections/*`)],
    });
  }

  /** It has no access log, which would have a line for every message. The function records who joins. */
  serve(handler: IFunction, uri: string): void {
    const apiId = this.api.ref;
    const integration = new CfnIntegration(this, 'Integration', {
      apiId,
      integrationType: 'AWS_PROXY',
      integrationUri: uri,
    });
    integration.node.addDependency(handler);
    const routes = ['$connect', '$disconnect', '$default'].map(
      (routeKey) =>
        new CfnRoute(this, routeKey.slice(1), { apiId, routeKey, target: `integrations/${integration.ref}` }),
    );
    handler.addPermission('Invoke relay', {
      scope: this,
      principal: new ServicePrincipal('apigateway.amazonaws.com'),
      sourceArn: this.arnOf(`${STAGE}/*`),
    });
    const stage = new CfnStage(this, 'Stage', {
      apiId,
      stageName: STAGE,
      autoDeploy: true,
      defaultRouteSettings: MESSAGES,
      routeSettings: { $connect: CONNECTS },
    });
    stage.node.addDependency(...routes);
  }

  private arnOf(path: string): string {
    return Stack.of(this).formatArn({ service: 'execute-api', resource: this.api.ref, resourceName: path });
  }
}
