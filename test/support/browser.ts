// Debian's Chromium, driven against the real `keelson console`.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import axe from 'axe-core';
import { type Browser, chromium, type Locator, type Page } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, onTestFinished, vi } from 'vitest';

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
  /** The statuses, or network errors, that the test provokes, each of which the browser logs as an error. */
  refusals?: (number | string)[];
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
    const isExpected = refusals.some((status) =>
      new RegExp(`(status of |net::)${status}`).test(message.text()),
    );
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

/** Photographs a view, which has to pass axe in both themes, and to fit a laptop and a telephone. */
export async function examine(page: Page, name: string): Promise<void> {
  await page.mouse.move(0, 0);
  await photograph(page, name);
  await page.evaluate(axe.source);
  for (const colorScheme of ['dark', 'light'] as const) {
    await page.emulateMedia({ colorScheme });
    await page.locator(`html[data-mantine-color-scheme=${colorScheme}]`).waitFor();
    // Colours may still be on their way from the other theme.
    await vi.waitFor(
      async () => {
        const { violations } = await page.evaluate('axe.run({ resultTypes: ["violations"] })');
        const found = violations.map(
          ({ id, nodes: [first] }) => `${id}: ${first.html} ${first.failureSummary}`,
        );
        expect(found, `${name}, ${colorScheme}`).toEqual([]);
      },
      { timeout: 15_000 },
    );
  }
  for (const width of [390, 1280]) {
    await page.setViewportSize({ width, height: 900 });
    await expect
      .poll(() => page.evaluate(() => document.documentElement.scrollWidth), {
        message: name,
        timeout: 10_000,
      })
      .toBeLessThanOrEqual(width);
    if (process.env.KEELSON_SCREENSHOTS)
      await page.screenshot({ path: join(process.env.KEELSON_SCREENSHOTS, `${name}-${width}.png`) });
  }
  await page.setViewportSize({ width: 1440, height: 900 });
}

export function editorOf(page: Page) {
  const box = page.getByRole('textbox', { name: 'Spec' });
  return {
    box,
    /** The editor draws only the lines in view, so this is for short specs. */
    text: async () => {
      await box.waitFor();
      return (await box.locator('.cm-line').allTextContents()).join('\n');
    },
    /** As a paste, which the editor does not indent. */
    write: async (text: string, { replacing = 'Control+a' } = {}) => {
      await box.press(replacing);
      await box.evaluate((element, pasted) => {
        const clipboardData = new DataTransfer();
        clipboardData.setData('text/plain', pasted);
        element.dispatchEvent(
          new ClipboardEvent('paste', { clipboardData, bubbles: true, cancelable: true }),
        );
      }, text);
    },
  };
}

/** A suite with a browser of its own. */
export function describeInBrowser(title: string, body: (browser: () => Browser) => void): void {
  const reason = browserUnavailableReason();
  describe.skipIf(reason)(reason ? `${title} (skipped: ${reason})` : title, () => {
    let browser: Browser;
    beforeAll(async () => {
      browser = await launchBrowser();
    });
    afterAll(() => browser?.close());
    body(() => browser);
  });
}

/** For one test: a page of a `keelson console` that has just been started. */
export async function pageOf(server, route: string, options: PageOptions = {}): Promise<Page> {
  const browser = await launchBrowser();
  onTestFinished(async () => {
    await browser.close();
    server.child.kill();
    await server.done;
  });
  return openPage(browser, await linkOf(server), { route, ...options });
}
