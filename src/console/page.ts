import { createHash } from 'node:crypto';

/** The browser app, which scripts/build.js bundles from ./app. */
declare const CONSOLE_SCRIPT: string;
declare const CONSOLE_STYLE: string;
const script = CONSOLE_SCRIPT;
const style = CONSOLE_STYLE;

const hashSource = (text: string) => `'sha256-${createHash('sha256').update(text).digest('base64')}'`;

export const SECURITY_HEADERS = {
  'content-security-policy': [
    "default-src 'none'",
    `script-src ${hashSource(script)}`,
    `style-src ${hashSource(style)}`,
    "connect-src 'self'",
    'img-src data:',
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
  ].join('; '),
  'cache-control': 'no-store',
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  // The address holds filters and searches, which no request needs to repeat.
  'referrer-policy': 'strict-origin',
  'x-content-type-options': 'nosniff',
};

const ICON = encodeURIComponent(
  '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><rect width="16" height="16" rx="4" fill="#2456c9"/>' +
    '<path d="M4 5h8M8 5v7" stroke="#fff" stroke-width="2" stroke-linecap="round"/></svg>',
);

/** The whole app in one document. It holds no data, so it needs no login. */
export function page(): Response {
  const html = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>toolcrib</title>
<link rel="icon" href="data:image/svg+xml,${ICON}">
<style>${style}</style>
<script type="module">${script}</script>
<body><noscript>The console needs JavaScript.</noscript></body>
</html>`;
  return new Response(html, { headers: { 'content-type': 'text/html; charset=utf-8' } });
}
