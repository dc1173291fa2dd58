// Debian's Chromium, driven against the real `keelson console`.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Browser, chromium, type Locator, type Page } from 'playwright-core';
import { expect, onTestFinished, vi } from 'vitest';

export const CHROMIUM = process.env.KEELSON_CHROMIUM ?? '/usr/bin/chromium';

/** Why browser tests are skipped here. CI must not skip them. */
export function browserUnavailableReason(): string | undefined {
  if (existsSync(CHROMIUM)) return undefined;
  const reason = `${CHROMIUM} is missing. Install Debian's chromium, or set KEELSON_CHROMIUM.`;
  if (process.env.CI) throw new Error(reason);
  return reason;
}

export function launchBrowser(executablePath = CHROMIUM): Promise<Browser> {
  return chromium.launch({
    executablePath,
    args: [
      '--disable-background-networking',
      '--no-proxy-server',
      '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
    ],
  });
}

/** The link that a starting `keelson console` prints. */
export function linkOf({ seen }: { seen: { stdout: string; stderr: string } }): Promise<string> {
  return vi.waitFor(
    () => {
      expect(seen.stdout, seen.stderr).toMatch(/^http:\S+\n/);
      return seen.stdout.trim();
    },
    { timeout: 60_000, interval: 50 },
  );
}

interface PageOptions {
  /** Opens this page, as a browser would that has followed the link before. */
  route?: string;
  colorScheme?: 'light' | 'dark';
  /** The statuses of refusals that the test provokes, each of which the browser logs as an error. */
  refusals?: number[];
}

/** A page of its own for one test, which fails if the page logs an error or asks another origin for anything. */
export async function openPage(
  browser: Browser,
  link: string,
  { route, colorScheme = 'light', refusals = [] }: PageOptions = {},
): Promise<Page> {
  const context = await browser.newContext({
    colorScheme,
    viewport: { width: 1440, height: 900 },
    locale: 'en-GB',
    reducedMotion: 'reduce',
  });
  context.setDefaultTimeout(30_000);
  const page = await context.newPage();
  const faults: string[] = [];
  page.on('pageerror', (error) => faults.push(`${error.stack}`));
  page.on('console', (message) => {
    const isExpected = refusals.some((status) => message.text().includes(`status of ${status}`));
    if (message.type() === 'error' && !isExpected) faults.push(`${message.text()} ${message.location().url}`);
  });
  context.on('request', (request) => {
    if (new URL(request.url()).origin !== new URL(link).origin) faults.push(`Asked for ${request.url()}`);
  });
  // A violation that a script catches, as zod's would be, is not logged by itself.
  await page.addInitScript(() =>
    addEventListener('securitypolicyviolation', (event) => console.error(`CSP: ${event.violatedDirective}`)),
  );
  onTestFinished(async ({ task }) => {
    if (task.result?.state === 'fail') await photograph(page, `failed-${task.id}`);
    await context.close();
    expect(faults).toEqual([]);
  });
  const [address, token] = link.split('#token=');
  if (route) await page.addInitScript((value) => localStorage.setItem('keelson-token', value), token);
  await page.goto(route ? `${address}#${route}` : link);
  return page;
}

export function button(within: Page | Locator, name: string | RegExp): Locator {
  return within.getByRole('button', { name, exact: true });
}

export function panel(page: Page, name: string | RegExp): Locator {
  return page.getByRole('region', { name, exact: true });
}

/** Waits until the element's text contains, or matches, `text`. */
export function shows(locator: Locator, text: string | RegExp, timeout = 30_000): Promise<void> {
  return vi.waitFor(async () => expect((await locator.allTextContents()).join('\n')).toMatch(text), {
    timeout,
    interval: 50,
  });
}

/** With KEELSON_SCREENSHOTS set to a folder, saves the page there in light and in dark. */
export async function photograph(page: Page, name: string): Promise<void> {
  const folder = process.env.KEELSON_SCREENSHOTS;
  if (!folder) return;
  for (const colorScheme of ['dark', 'light'] as const) {
    await page.emulateMedia({ colorScheme });
    await page.waitForTimeout(250);
    await page.screenshot({ path: join(folder, `${name}-${colorScheme}.png`) });
  }
}
