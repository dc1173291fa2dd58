import type { RestApiBase } from 'aws-cdk-lib/aws-apigateway';
import { ManagedPolicy, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import { GRANTS_STAGE, STAGE } from './lambda/environment.ts';
import { ROUTES, type Route } from './routes.ts';

function patternOf({ path }: Route): string {
  return path.replace(/\{\w+\}/g, '*');
}

/** In an ARN `*` also matches slashes, so the grant of `PUT /{name}` would cover a `PUT /{name}/keys`. */
export function alsoAllows(granted: Route, other: Route): boolean {
  const overlaps = ([first, ...pattern]: string[], [segment, ...path]: string[]): boolean => {
    if (first === undefined || segment === undefined) return first === segment;
    if (first === '*') return overlaps(pattern, path) || overlaps([first, ...pattern], path);
    return (segment === '*' || segment === first) && overlaps(pattern, path);
  };
  return (
    granted.method === other.method && overlaps(patternOf(granted).split('/'), patternOf(other).split('/'))
  );
}

/** A policy is small, so it leaves out what a pattern that ends in `*` covers anyway. */
function includes(wide: Route, narrow: Route): boolean {
  const pattern = patternOf(wide);
  return (
    wide.method === narrow.method && pattern.endsWith('*') && patternOf(narrow).startsWith(`${pattern}/`)
  );
}

/** Policies to attach to people and pipelines. None denies anything, so they can be combined. */
export class Policies extends Construct {
  readonly viewer: ManagedPolicy;
  readonly operator: ManagedPolicy;
  readonly kubeconfigReader: ManagedPolicy;
  readonly administrator: ManagedPolicy;
  /** Admits a caller to exactly their grants, at `grantsUrl`. */
  readonly grantee: ManagedPolicy;

  constructor(scope: Construct, id: string, api: RestApiBase) {
    super(scope, id);
    const invoking = (name: string, description: string, resources: string[]): ManagedPolicy => {
      const statements = [new PolicyStatement({ actions: ['execute-api:Invoke'], resources })];
      return new ManagedPolicy(this, name, { description, statements });
    };
    const create = (name: string, description: string, allows: (route: Route) => boolean): ManagedPolicy => {
      const granted = ROUTES.filter(allows);
      const leaked = ROUTES.find(
        (other) => !allows(other) && granted.some((route) => alsoAllows(route, other)),
      );
      if (leaked) {
        throw new Error(
          `The ${name} policy would also allow ${leaked.method} ${leaked.path}. Move that route.`,
        );
      }
      const resources = granted
        .filter((route) => !granted.some((other) => includes(other, route)))
        .map((route) => api.arnForExecuteApi(route.method, patternOf(route), STAGE));
      return invoking(name, description, resources);
    };

    this.viewer = create(
      'Viewer',
      'Keelson: read status, plans and executions',
      ({ permission }) => permission === 'read',
    );
    this.operator = create(
      'Operator',
      'Keelson: read, create, change and destroy clusters',
      ({ permission }) => permission === 'read' || permission === 'operate',
    );
    this.kubeconfigReader = create(
      'KubeconfigReader',
      'Keelson: be issued the credentials of a cluster administrator',
      ({ permission }) => permission === 'credentials',
    );
    const wholeStage = (name: string, description: string, stage: string): ManagedPolicy =>
      invoking(name, description, [api.arnForExecuteApi('*', '/*', stage)]);
    this.administrator = wholeStage('Administrator', 'Keelson: every route, export and import too', STAGE);
    this.grantee = wholeStage('Grantee', "Keelson: whatever the caller's grants allow", GRANTS_STAGE);
  }
}
