import { readdirSync } from 'node:fs';
import { FUNCTION_NAMES } from './needs.ts';
import { isApiFunction } from './routes.ts';

/** A function's file has its name. */
function fileOf(name: string): string {
  const files = ['functions/steps', 'functions/events', 'functions/relay'].flatMap((folder) =>
    readdirSync(folder, { recursive: true }).map((path) => `${folder}/${path}`),
  );
  const [file, ...others] = files.filter((path) => path.endsWith(`/${name}.ts`));
  if (!file || others.length > 0)
    throw new Error(`The function ${name} needs exactly one file of that name.`);
  return file;
}

function sourceOf(name: string): string {
  if (name === 'agent-api') {
    return `import { agentApiHandler } from './infra/aws/lambda/agent-api.ts';
export const handler = agentApiHandler();`;
  }
  if (isApiFunction(name)) {
    return `import { apiHandler } from './infra/aws/lambda/api.ts';
export const handler = apiHandler('${name}');`;
  }
  return `import step from './${fileOf(name)}';
import { stepHandler } from './infra/aws/lambda/step.ts';
export const handler = stepHandler(step);`;
}

/** For the build: the source of each function's entry point, with paths from the package's root. */
export const ENTRY_POINTS: Record<string, string> = {
  ...Object.fromEntries(FUNCTION_NAMES.map((name) => [name, sourceOf(name)])),
  'cluster-resource': "export { handler } from './infra/aws/lambda/cluster-resource.ts';",
};
