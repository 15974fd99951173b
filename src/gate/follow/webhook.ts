import { hmac } from '@noble/hashes/hmac';
import { sha256 } from '@noble/hashes/sha2';
import { fromBase64, toBase64 } from '../../schema/base64.ts';
import { withHelp } from '../../schema/help.ts';
import { refuseUnknownFields } from '../../schema/unknown-fields.ts';
import { anySignal, type Duration, millisecondsOf, startTimer } from '../time.ts';
import type { FollowHandler } from './types.ts';

export interface WebhookOptions {
  /** Receives the posts. */
  url: string | URL;
  /**
   * Signs the posts: `whsec_`, then 24 or more random bytes in base64.
   *
   * Give a list while you replace one secret by another.
   */
  secret: string | readonly string[];
  /** Bounds each post (default `'15s'`). */
  timeout?: Duration;
  /** Replaces the global `fetch`. */
  fetch?: typeof fetch;
}

const MIN_SECRET_BYTES = 24;
const BASE64 = /^([a-z\d+/]{4})*([a-z\d+/]{2}(==)?|[a-z\d+/]{3}=?)?$/i;

/**
 * Makes a follower's handler that posts each record, signed.
 *
 * Pass it to `toolbox.follow`. The signature is as Standard Webhooks describes.
 *
 * The body is `{ type, timestamp, data }`, where `type` is such as `call.pending` and `data` is the record. Any answer
 * but 2xx is a failure.
 */
export function webhook(options: WebhookOptions): FollowHandler {
  return withHelp('pauses', () => signedPoster(options));
}

function signedPoster(options: WebhookOptions): FollowHandler {
  refuseUnknownFields(options, ['url', 'secret', 'timeout', 'fetch'], 'webhook');
  const { url, secret, timeout = '15s', fetch: send = fetch } = options;
  if (!/^https?:\/\//i.test(String(url)) || !URL.canParse(String(url))) {
    throw new TypeError("A webhook's `url` must start with https:// or http://.");
  }
  const keys = (Array.isArray(secret) && secret.length > 0 ? secret : [secret]).map(keyOf);
  const timeoutMs = millisecondsOf(timeout, '`timeout`');

  return async (record, { signal }) => {
    // The same for each try, so that the receiver can drop a repeat.
    const id = `msg_${record.seq}_${record.hash.slice(0, 24)}`;
    const timestamp = String(Math.floor(Date.now() / 1000));
    const body = JSON.stringify({ type: `${record.kind}.${record.outcome}`, timestamp: record.time, data: record });
    const signatures = keys.map((key) => `v1,${toBase64(hmac(sha256, key, `${id}.${timestamp}.${body}`))}`);
    const headers = {
      'content-type': 'application/json',
      'webhook-id': id,
      'webhook-timestamp': timestamp,
      'webhook-signature': signatures.join(' '),
    };
    const stop = anySignal([signal]);
    const timer = startTimer(
      () => stop.abort(new Error(`The webhook's receiver took over ${timeoutMs} ms.`)),
      timeoutMs,
    );
    try {
      // A redirect would take the record to an address that nobody chose.
      const response = await send(url, { method: 'POST', headers, body, redirect: 'manual', signal: stop.signal });
      await response.body?.cancel();
      if (!response.ok) throw new Error(`The webhook's receiver answered ${response.status}.`);
    } finally {
      clearTimeout(timer);
      stop.abort();
    }
  };
}

function keyOf(secret: unknown): Uint8Array {
  const encoded = String(secret)
    .trim()
    .replace(/^whsec_/, '');
  const key = fromBase64(BASE64.test(encoded) ? encoded : '');
  if (key.length >= MIN_SECRET_BYTES) return key;
  throw new TypeError(
    `A webhook's \`secret\` is "whsec_" and then ${MIN_SECRET_BYTES} or more random bytes in base64. Make them with: openssl rand -base64 32`,
  );
}
