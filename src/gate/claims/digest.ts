import { hmac } from '@noble/hashes/hmac';
import { sha256 as sha256Function } from '@noble/hashes/sha2';
import { bytesToHex } from '@noble/hashes/utils';
import { canonical, type JsonObject } from '../../schema/json.ts';
import type { Store } from '../../store/store.ts';
import { sha256 } from '../../tool/sha256.ts';
import type { ValidCall } from '../call/call.ts';
import { NEVER } from '../time.ts';

/** Arguments with secrets are hashed under a key, so that the digest can't be looked up or compared across stores. */
export function digestOf(callerId: string, tool: string, args: JsonObject, hashKey: string | undefined): string {
  const text = canonical([callerId, tool, args]);
  return hashKey === undefined ? sha256(text) : keyedDigest(text, hashKey);
}

export async function digestOfCall({ gate, caller, name, args, hasSecrets, digest }: ValidCall): Promise<string> {
  return digest ?? digestOf(caller.id, name, args, hasSecrets ? await gate.hashKey() : undefined);
}

export const keyedDigest = (text: string, hashKey: string) => bytesToHex(hmac(sha256Function, hashKey, text));

/** The store's own random key. The first process to need it makes it. */
export async function storedHashKey(store: Store): Promise<string> {
  const row = 'hash-key';
  return store.transact([row], (transaction) => {
    const stored = transaction.get(row)?.value;
    const value = stored ?? JSON.stringify(bytesToHex(crypto.getRandomValues(new Uint8Array(32))));
    if (!stored) transaction.set(row, { value, expiresAt: NEVER });
    return JSON.parse(value);
  });
}
