import type { Image } from './turn.ts';

/** The types that the APIs take, by how their files begin. */
const SIGNATURES: [string, RegExp][] = [
  ['image/png', /^\x89PNG/],
  ['image/jpeg', /^\xff\xd8\xff/],
  ['image/gif', /^GIF8[79]a/],
  ['image/webp', /^RIFF.{4}WEBP/s],
];

/**
 * An image as the APIs take it: in plain base64, and with the type that its bytes have, whatever its label says.
 * Gives `undefined` for any other data, which an API would refuse in this request and in every later one.
 */
export function readImage(given: string): Image | undefined {
  const digits = given
    .replace(/^data:[^,]*,/, '')
    .replace(/\s+|={1,2}\s*$/g, '')
    .replace(/[-_]/g, (digit) => (digit === '-' ? '+' : '/'));
  if (digits.length % 4 === 1 || /[^A-Za-z\d+/]/.test(digits)) return undefined;
  const start = atob(digits.slice(0, 16));
  const [mimeType] = SIGNATURES.find(([, signature]) => signature.test(start)) ?? [];
  return mimeType ? { mimeType, data: digits.padEnd(Math.ceil(digits.length / 4) * 4, '=') } : undefined;
}
