import type { Actions } from '../actions.ts';
import { MEDIA_TYPE, TOKEN_HEADER } from '../protocol.ts';
import { VIEW } from './route.ts';
import { storedToken } from './sign-in.ts';

export type Name = keyof Actions;
export type Input<N extends Name> = Parameters<Actions[N]['run']>[0];
export type Answer<N extends Name> = Exclude<Awaited<ReturnType<Actions[N]['run']>>, Response>;

const TIMEOUT_MS = 30_000;
/** These take as long as a handler runs, or as a large store or toolbox takes to read. */
const UNTIMED: readonly Name[] = ['try', 'chain', 'tools', 'tool'];

export const NO_ANSWER = 'The server does not answer.';

export class ServerError extends Error {
  /** `undefined` if no answer came. */
  readonly status: number | undefined;

  constructor(message: string, status?: number) {
    super(message);
    this.status = status;
  }
}

/** Whether the server may have done what it was asked, though the request failed. */
export function mayHaveHappened(error: unknown): boolean {
  return error instanceof ServerError && (error.status === undefined || error.status >= 500);
}

function noAnswer(): never {
  throw new ServerError(NO_ANSWER);
}

export async function send<N extends Name>(name: N, input: Input<N>, signal?: AbortSignal): Promise<Response> {
  const token = storedToken();
  const address = new URL(location.href);
  address.searchParams.delete(VIEW);
  address.searchParams.set('action', name);
  const response = await fetch(address, {
    method: 'POST',
    headers: { 'content-type': MEDIA_TYPE, ...(token && { [TOKEN_HEADER]: token }) },
    body: JSON.stringify(input),
    // A login that has lapsed sends us to its own page.
    redirect: 'manual',
    signal,
  }).catch(noAnswer);
  const type = response.headers.get('content-type') ?? '';
  const isSignInPage = response.type === 'opaqueredirect' || (response.ok && type.startsWith('text/html'));
  if (isSignInPage) throw new ServerError('You are not signed in.', 401);
  if (response.ok) return response;
  const message = type.startsWith('text/plain')
    ? (await response.text().catch(noAnswer)).trim()
    : `The server answered with status ${response.status}.`;
  throw new ServerError(message, response.status);
}

export async function ask<N extends Name>(name: N, input: Input<N>, signal?: AbortSignal): Promise<Answer<N>> {
  const request = new AbortController();
  const abort = () => request.abort();
  const timer = UNTIMED.includes(name) ? undefined : setTimeout(abort, TIMEOUT_MS);
  signal?.addEventListener('abort', abort);
  try {
    return await (await send(name, input, request.signal)).json().catch(noAnswer);
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', abort);
  }
}
