import manifest from 'toolcrib/package.json' with { type: 'json' };
import { tenantOf } from '../gate/caller.ts';
import { hideUrlCredentials } from '../gate/secrets/url-credentials.ts';
import { visibleLine } from '../schema/visible-text.ts';
import type { Caller } from '../tool/tool.ts';

/** How we introduce ourselves to clients and servers. */
export const IMPLEMENTATION = { name: 'toolcrib', version: manifest.version };

/** The most that is read of one message on stdio, in characters, or from a server over HTTP, in bytes. */
export const MAX_MESSAGE = 32 * 2 ** 20;

/** In the `_meta` of a result that is an error: the status of the call's outcome. */
export const STATUS_KEY = 'toolcrib/status';

/** The name of a server that was given alone. */
export const UNNAMED = 'default';

/** Tells callers apart. Two tenants may each have a caller with the same id. */
export function callerKey(caller: Caller): string {
  return JSON.stringify([tenantOf(caller), caller.id]);
}

/** Takes one line for the developer. */
export type Log = (line: string) => void;

/** Lines may quote a client or a server, so each stays one line of visible text, without the credentials of URLs. */
export function safeLog(log: Log = (line) => console.error(line)): Log {
  return (line) => log(visibleLine(hideUrlCredentials(line)));
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Servers disagree on whether the URL that names them ends with a slash. */
export const withoutSlash = (url: string): string => url.replace(/\/$/, '');
