// What the user's code adds to each request.
import { hiderOf } from '../gate/secrets/secrets.ts';
import type { RunContext } from '../tool/tool.ts';
import { HEADER_NAME, type IsCredential } from './parameters.ts';
import type { Mask } from './read-response.ts';

type Values = Record<string, string | undefined> | Headers | URLSearchParams;

/** Names and values, or a function that gives them for one call. A value that is `undefined` is left out. */
export type RequestValues = Values | ((call: RunContext & { tool: string }) => Values | Promise<Values>);

type Entry = [name: string, value: string];

/** Other values, such as a version or a tenant's name, may be honest parts of a result. */
const CREDENTIAL_NAME = /auth|token|key|secret|pass|session|sid$|signature|credential/i;
/** A shorter value would match innocent text. */
const MIN_MASKED_LENGTH = 6;

export async function entriesOf(
  values: RequestValues | undefined,
  option: 'headers' | 'query',
  call: RunContext,
  tool: string,
): Promise<Entry[]> {
  const given = typeof values === 'function' ? await values({ ...call, tool }) : (values ?? {});
  if (typeof given !== 'object' || given === null) throw new TypeError(`\`${option}\` must give an object.`);
  const entries = listed(given, option);
  // The error that fetch would throw quotes the value, which would put a credential on the record.
  const broken =
    option === 'headers' && entries.find(([name, value]) => !HEADER_NAME.test(name) || /[^\t -~\x80-\xff]/.test(value));
  if (broken) throw new TypeError(`The header ${JSON.stringify(broken[0])} has a character that a header can't hold.`);
  return entries;
}

function listed(given: Values, option: 'headers' | 'query'): Entry[] {
  return (Symbol.iterator in given ? [...(given as Iterable<Entry>)] : Object.entries(given))
    .filter(([, value]) => value !== undefined)
    .map(
      ([name, value]): Entry =>
        option === 'headers' ? [name.toLowerCase(), String(value).trim()] : [name, String(value)],
    );
}

/** What an option sets on every request. What a function sets is known only at each call. */
export const fixedEntriesOf = (values: RequestValues | undefined, option: 'headers' | 'query'): Entry[] =>
  values && typeof values === 'object' ? listed(values, option) : [];

/** Says which parameters these headers and this query already hold. */
export function setBy(headers: readonly Entry[], query: readonly Entry[]): IsCredential {
  const entries: Record<string, readonly Entry[]> = { header: headers, query, cookie: cookiesIn(headers) };
  return (location, name) =>
    !!entries[location]?.some(([each]) => each === (location === 'header' ? name.toLowerCase() : name));
}

function cookiesIn(headers: readonly Entry[]): Entry[] {
  return headers
    .filter(([name]) => name === 'cookie')
    .flatMap(([, value]) => value.split(/;\s*/))
    .map((cookie) => cookie.split(/=(.*)/s, 2) as Entry);
}

/** Replaces each credential that a request carries, in the spellings in which a server might echo it. */
export function maskFor(headers: readonly Entry[], query: readonly Entry[], isCredential: IsCredential): Mask {
  const secrets = Object.entries({ header: headers, query, cookie: cookiesIn(headers) }).flatMap(
    ([location, entries]) =>
      entries
        .filter(([name]) => isCredential(location, name) || (CREDENTIAL_NAME.test(name) && !/idempotency/i.test(name)))
        .flatMap(([, value = '']) => {
          const [, scheme = '', token = value] = /^(\w+) +(.+)$/.exec(value) ?? [];
          const login = scheme.toLowerCase() === 'basic' ? Buffer.from(token, 'base64').toString() : '';
          // An API key is often the user name, with no password.
          return [token, login.slice(login.indexOf(':') + 1) || login.slice(0, -1)];
        }),
  );
  return hiderOf(secrets.filter((secret) => secret.length >= MIN_MASKED_LENGTH));
}
