export { observeFlux } from './observe.ts';
export { planFlux } from './plan.ts';
