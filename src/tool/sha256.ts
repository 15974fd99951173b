import { sha256 as hash } from '@noble/hashes/sha2';
import { bytesToHex } from '@noble/hashes/utils';

// A write hashes three short texts. To make these anew for each would take longer than the hashing.
const encoder = new TextEncoder();
const input = new Uint8Array(4096);
const output = new Uint8Array(32);
const [blank, state] = [hash.create(), hash.create()];

/** In hex. Web Crypto has no synchronous digest. */
export function sha256(text: string): string {
  const { read, written } = encoder.encodeInto(text, input);
  const bytes = read === text.length ? input.subarray(0, written) : encoder.encode(text);
  blank._cloneInto(state).update(bytes).digestInto(output);
  return bytesToHex(output);
}
