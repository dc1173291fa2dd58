import { provider } from '@pulumi/pulumi';
import { clusterProvider } from './provider.ts';

await provider.main(clusterProvider, process.argv.slice(2));
