import { z } from 'zod';

const strings = z.array(z.string());
const unitFile = { unit: z.string(), path: z.string() };

const dropInSchema = z.object({
  ...unitFile,
  /** A value is `plain` if it asks for nothing unusual, and `absent` if it names a file or unit that the host lacks. */
  settings: z.array(z.tuple([z.string(), z.enum(['empty', 'plain', 'absent', 'other'])])),
});
export type DropIn = z.infer<typeof dropInSchema>;

export const surroundingsSchema = z.object({
  dropIns: z.array(dropInSchema),
  /** Units and masks that systemd finds before Keelson's own. */
  shadows: z.array(z.object(unitFile)),
  absentFiles: strings,
  /** Routes to places inside the cluster's ranges. Like the gateways, they are read only before a host is installed. */
  innerRoutes: strings,
  gateways: strings,
});

/** Reads what inspect-surroundings.sh printed. `all` gives the values of the facts with one name. */
export function readSurroundings(all: (name: string) => string[]): unknown {
  const words = (name: string): string[][] => all(name).map((value) => value.split(' '));
  return {
    dropIns: words('dropIn').map(([unit, settings = '', ...path]) => ({
      unit,
      path: path.join(' '),
      settings: settings.split(',').map((setting) => setting.split('=')),
    })),
    shadows: words('shadow').map(([unit, path]) => ({ unit, path })),
    absentFiles: all('absentFile'),
    innerRoutes: all('innerRoute'),
    gateways: all('gateway'),
  };
}
