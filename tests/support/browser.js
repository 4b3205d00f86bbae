// Drives the browsers that are installed on this machine.
import { test } from 'node:test';
import { chromium } from 'playwright-core';
import { findProgram, skipUnless } from './environment.js';
import { launchFirefox } from './firefox.js';

const PATHS = {
  chromium:
    process.env.LANEWISE_CHROMIUM ?? findProgram('chromium', 'chromium-browser', 'google-chrome'),
  firefox: process.env.LANEWISE_FIREFOX ?? findProgram('firefox', 'firefox-esr'),
};

const missing = (name) => `${name} is not on PATH, and LANEWISE_${name.toUpperCase()} is not set`;

/** The `skip` option for a test that needs this browser. */
export function skipWithoutBrowser(name = 'chromium') {
  return skipUnless(PATHS[name], missing(name));
}

/** `test`, with a limit: a page that has stopped answering would be waited on for ever. */
export function browserTest(title, ...rest) {
  const body = rest.pop();
  return test(title, { timeout: 240_000, ...rest[0] }, body);
}

/** Starts a headless 'chromium' or 'firefox': Playwright's `Browser`, or a part of it. */
export function launchBrowser(name = 'chromium', options = {}) {
  const executablePath = PATHS[name];
  if (!executablePath) throw new Error(missing(name));
  const settings = { executablePath, ...options };
  return name === 'firefox' ? launchFirefox(settings) : chromium.launch(settings);
}

/** Opens `url` in a page with a cache and storage of its own. */
export async function openPage(browser, url, options = {}) {
  const page = await browser.newPage(options);
  await page.goto(url);
  return page;
}
