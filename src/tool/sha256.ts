import { sha256 as hash } from '@noble/hashes/sha2';
import { bytesToHex } from '@noble/hashes/utils';

/** In hex. Web Crypto has no synchronous digest. */
export function sha256(text: string): string {
  return bytesToHex(hash(text));
}
