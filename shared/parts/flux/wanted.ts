// What a spec asks of Flux, whichever of its fields say so.

import type { Unit } from '../../model/flux.ts';
import { CONTROLLERS, type Controller, type Extension, type FluxSystem } from '../../spec/blocks/flux.ts';
import type { Spec } from '../../spec/schema.ts';
import { renderConfiguration } from './render-configuration.ts';
import { renderExtension } from './render-extension.ts';
import { translateSourceControl } from './source-control.ts';

export const TENANCY_SETTING = 'multiTenancy.enforce';

/** In Azure, this extension is Flux itself. */
export function isFluxExtension({ extension_type: type }: Extension): boolean {
  return type?.toLowerCase() === 'microsoft.flux';
}

export function systemOf(spec: Spec): FluxSystem {
  const settings = Object.values(spec.extensions ?? {}).find(isFluxExtension)?.configuration_settings ?? {};
  return (
    spec.flux_system ?? {
      managed: true,
      controllers: CONTROLLERS.filter((name) => settings[`${name}.enabled`] === 'true'),
      multi_tenancy: settings[TENANCY_SETTING] !== 'false',
    }
  );
}

/** Those that its configurations and extensions need, and those that it names. */
export function controllersOf(spec: Spec): Controller[] {
  const extensions = Object.values(spec.extensions ?? {});
  const legacy = Object.values(spec.source_control_configurations ?? {});
  const wanted = new Set(systemOf(spec).controllers);
  const asksForFlux = spec.flux_system?.managed || extensions.some(isFluxExtension);
  if (asksForFlux || legacy.length + Object.keys(spec.flux ?? {}).length > 0)
    wanted.add('kustomize-controller');
  if (!extensions.every(isFluxExtension) || legacy.some((each) => each.enable_helm_operator))
    wanted.add('helm-controller');
  if (wanted.size > 0) wanted.add('source-controller');
  return CONTROLLERS.filter((name) => wanted.has(name));
}

/** The spec must have passed `checkFlux`. */
export function unitsOf(spec: Spec): Unit[] {
  return [
    ...Object.entries(spec.flux ?? {}).map(([name, configuration]) =>
      renderConfiguration(name, configuration),
    ),
    ...Object.entries(spec.source_control_configurations ?? {}).map(([name, given]) => {
      const { configuration, legacy } = translateSourceControl(name, given);
      return renderConfiguration(name, configuration, legacy);
    }),
    ...Object.entries(spec.extensions ?? {})
      .filter(([, extension]) => !isFluxExtension(extension))
      .map(([name, extension]) => renderExtension(name, extension)),
  ];
}
