import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium, firefox } from 'playwright-core';

const PROGRAMS = { chromium: ['chromium', 'chromium-browser', 'google-chrome'], firefox: ['firefox-esr', 'firefox'] };

export const pathOf = (name) =>
  (process.env.PATH ?? '')
    .split(delimiter)
    .flatMap((folder) => PROGRAMS[name].map((program) => join(folder, program)))
    .find((path) => existsSync(path));

/** Starts an installed browser, with a person's settings. Firefox is driven over WebDriver BiDi, and needs no patch. */
export function launch(name, { dark = false, fontSize = 16, downloadsPath } = {}) {
  const executablePath = pathOf(name);
  if (!executablePath) throw new Error(`This needs ${PROGRAMS[name][0]} on the PATH.`);
  if (name === 'chromium') {
    const args = [
      // Chromium would start a process for the address bar of each new profile.
      '--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup',
      `--blink-settings=defaultFontSize=${fontSize},preferredColorScheme=${dark ? 0 : 1}`,
    ];
    return chromium.launch({ executablePath, downloadsPath, args });
  }
  const firefoxUserPrefs = {
    // The panel of downloads would take the keyboard from the page.
    'browser.download.alwaysOpenPanel': false,
    'font.size.variable.x-western': fontSize,
    'layout.css.prefers-color-scheme.content-override': dark ? 0 : 1,
  };
  return firefox.launch({ channel: 'moz-firefox', executablePath, downloadsPath, firefoxUserPrefs });
}
