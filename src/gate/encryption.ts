// AES-256-GCM. Each text has a key of its own, derived from the secret and a random salt, so a nonce never repeats.
import { fromBase64, toBase64 } from '../schema/base64.ts';

const SALT_BYTES = 32;
const CIPHER = { name: 'AES-GCM', iv: new Uint8Array(12) };

const bytesOf = (text: string) => new TextEncoder().encode(text);

async function keyOf(secret: string, place: string, salt: Uint8Array<ArrayBuffer>) {
  const material = await crypto.subtle.importKey('raw', bytesOf(secret), 'HKDF', false, ['deriveKey']);
  const derivation = { name: 'HKDF', hash: 'SHA-256', salt, info: bytesOf(place) };
  return crypto.subtle.deriveKey(derivation, material, { name: 'AES-GCM', length: 256 }, false, ['encrypt', 'decrypt']);
}

/** Encrypts a value as JSON. `place` says where it is kept, and it opens nowhere else. */
export async function encrypt(secret: string, place: string, value: unknown): Promise<string> {
  const plain = bytesOf(JSON.stringify(value));
  const salt = crypto.getRandomValues(new Uint8Array(SALT_BYTES));
  const encrypted = await crypto.subtle.encrypt(CIPHER, await keyOf(secret, place, salt), plain);
  return `${toBase64(salt)}.${toBase64(new Uint8Array(encrypted))}`;
}

/** Throws if the secret or the place is another, or the text was changed. */
export async function decrypt<T>(secret: string, place: string, text: string): Promise<T> {
  const [salt = '', encrypted = ''] = text.split('.');
  const plain = await crypto.subtle.decrypt(
    CIPHER,
    await keyOf(secret, place, fromBase64(salt)),
    fromBase64(encrypted),
  );
  return JSON.parse(new TextDecoder().decode(plain));
}
