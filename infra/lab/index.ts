export { hostCommand, labCommand } from './commands.ts';
export {
  currentLab,
  labDown,
  labUp,
  powerOff,
  powerOn,
  publishDebianPackages,
  publishKubernetes,
  publishRelease,
  rebuildHost,
} from './lifecycle.ts';
export { labUnavailableReason } from './requirements.ts';
export type { Lab, LabHost, LabOptions, LabRole } from './types.ts';
