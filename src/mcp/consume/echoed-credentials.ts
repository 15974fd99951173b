import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { isSecretField } from '../../gate/secrets/fields.ts';
import { hiderOf } from '../../gate/secrets/secrets.ts';
import type { StdioServer } from './config/entry.ts';

type Entry = [name: string, value: string];

/** Hiding a password such as `postgres`, or a short number, would damage each result that happens to hold it. */
const isDistinctive = (value: string) =>
  value.length >= 16 || (value.length >= 8 && /[a-z]/i.test(value) && /[^a-z_.-]/i.test(value));

/** Takes the credentials of a request out of its answer. Servers echo them, as in "Invalid refresh token: ...". */
export function credentialHider(url: string | URL, init: RequestInit | undefined): (text: string) => string {
  const form = init?.body instanceof URLSearchParams ? init.body : [];
  return hiderFor([...new Headers(init?.headers), ...new URL(url).searchParams, ...form]);
}

/** The same for a started server, which gets its credentials in variables and arguments. */
export function startupCredentialHider({ env = {}, args = [], cwd = '.' }: StdioServer): (text: string) => string {
  const variables = Object.entries(env).map(([name, value = '']): Entry => [name, value]);
  // `--api-key=VALUE`, `API_KEY=VALUE`, `Authorization: Bearer VALUE` or `--api-key VALUE`.
  const flags = args.flatMap((arg, i): Entry[] => {
    const [, name = '', value = ''] = /^([\w-]+)[=:](.*)$/s.exec(arg) ?? [];
    const before = args[i - 1];
    return [[name, value], ...(before?.startsWith('-') ? [[before, arg] as Entry] : [])];
  });
  const passwords = [...variables.map(([, value]) => value), ...args].map(
    (value): Entry => ['password', /:\/\/[^\s:/]*:([^\s/]+)@/.exec(value)?.[1] ?? ''],
  );
  // `PWD` and `GOOGLE_APPLICATION_CREDENTIALS` are named like secrets, but hold paths that results may well contain.
  const isPath = (value: string) => existsSync(resolve(cwd, value));
  return hiderFor([...variables, ...flags, ...passwords].filter(([, value]) => !isPath(value)));
}

function hiderFor(entries: readonly Entry[]): (text: string) => string {
  const credentials = entries
    // The scheme before a token, such as `Bearer`, is no part of it.
    .flatMap(([name, value]) => (isSecretField(undefined, name) ? value.slice(value.lastIndexOf(' ') + 1) : []))
    .filter(isDistinctive);
  return hiderOf(credentials);
}
