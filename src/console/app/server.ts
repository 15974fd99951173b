import type { Actions } from '../actions.ts';
import { MEDIA_TYPE, TOKEN_HEADER } from '../protocol.ts';

export type Name = keyof Actions;
export type Input<N extends Name> = Parameters<Actions[N]['run']>[0];
export type Answer<N extends Name> = Exclude<Awaited<ReturnType<Actions[N]['run']>>, Response>;

const TOKEN = 'toolcrib.token';

/** Moves the token of `toolcrib console` out of the address, where it could be seen or shared by mistake. */
export function takeToken(): boolean {
  const token = /^#token=([\w-]+)$/.exec(location.hash)?.[1];
  if (!token) return false;
  localStorage.setItem(TOKEN, token);
  history.replaceState(null, '', '#/approvals');
  return true;
}

export class ServerError extends Error {
  /** `undefined` if no answer came. */
  readonly status: number | undefined;

  constructor(message: string, status?: number) {
    super(message);
    this.status = status;
  }
}

export async function send<N extends Name>(name: N, input: Input<N>, signal?: AbortSignal): Promise<Response> {
  const token = localStorage.getItem(TOKEN);
  const address = new URL(location.href);
  address.searchParams.set('action', name);
  const response = await fetch(address, {
    method: 'POST',
    headers: { 'content-type': MEDIA_TYPE, ...(token && { [TOKEN_HEADER]: token }) },
    body: JSON.stringify(input),
    // A login that has lapsed sends us to its own page.
    redirect: 'manual',
    signal,
  }).catch(() => {
    throw new ServerError('The server did not answer. Check that it is still running.');
  });
  if (response.ok) return response;
  if (response.type === 'opaqueredirect') throw new ServerError('You are not signed in.', 401);
  const ours = response.headers.get('content-type')?.startsWith('text/plain');
  const message = ours ? (await response.text()).trim() : `The server answered with status ${response.status}.`;
  throw new ServerError(message, response.status);
}

export async function ask<N extends Name>(name: N, input: Input<N>, signal?: AbortSignal): Promise<Answer<N>> {
  return (await send(name, input, signal)).json();
}
