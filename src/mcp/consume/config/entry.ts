import { matchesGlob } from '../../../gate/policy/tool-patterns.ts';
import { millisecondsOf } from '../../../gate/time.ts';
import { isObject } from '../../../schema/json.ts';
import { nearest } from '../../../schema/nearest.ts';
import { refuseUnknownFields } from '../../../schema/unknown-fields.ts';
import type { ParsedDefinition } from '../../../tool/layouts.ts';
import type { RunContext } from '../../../tool/tool.ts';
import type { Log } from '../../common.ts';
import { withOurSpellings } from './spellings.ts';

/** The fields of any server's entry. */
interface CommonFields {
  /**
   * Names the tools that change nothing. The others are writes.
   *
   * Give the server's own names, or globs.
   */
  reads?: readonly string[];
  /** Believes the server's `readOnlyHint` too. */
  trusted?: boolean;
  /**
   * Names the only tools to take.
   *
   * Give the server's own names, or globs.
   */
  includeTools?: readonly string[];
  /**
   * Names tools to leave out.
   *
   * Give the server's own names, or globs.
   */
  excludeTools?: readonly string[];
  /**
   * Precedes each tool's name (default `NAME__`).
   *
   * A server with no name has no prefix. If two servers offer one name, `mcpTools` throws and names both.
   */
  prefix?: string;
  /**
   * Replaces the toolbox's `timeout`.
   *
   * It is a duration such as `'2m'`.
   */
  timeout?: string;
  /**
   * Names more arguments to keep off the record.
   *
   * Well-known names, and those that a schema marks, are secret already.
   */
  secrets?: string[];
  /**
   * Gives each call's `_meta`.
   *
   * This is a way to tell the server who asks.
   */
  meta?(call: RunContext): Record<string, unknown>;
  /**
   * Leaves the server alone.
   *
   * Rules may still name its tools.
   */
  disabled?: boolean;
}

export interface StdioServer extends CommonFields {
  /** Picks the transport. */
  type?: 'stdio';
  /** Starts the server, without a shell. */
  command: string;
  /** The command's arguments. */
  args?: readonly string[];
  /**
   * Its whole environment, besides `PATH` and `HOME`.
   *
   * On Windows, it gets the system's own variables in place of those two.
   */
  env?: Record<string, string | undefined>;
  /** Sets its working folder. */
  cwd?: string;
}

export interface HttpServer extends CommonFields {
  /**
   * Picks the transport.
   *
   * `'sse'` is the HTTP transport of 2024.
   */
  type?: 'http' | 'streamable-http' | 'sse';
  /** The server's endpoint. */
  url: string | URL;
  /** Adds headers to every request. */
  headers?: Record<string, string>;
  /**
   * Says how to log in.
   *
   * Not needed for `toolcrib login` to a server that registers its clients itself. `false` never uses a login.
   */
  oauth?: OAuthClientOptions | false;
}

export interface OAuthClientOptions {
  /**
   * Logs in a person (default) or the program itself.
   *
   * With `'client_credentials'` no person is needed, and the tokens are kept only in memory.
   */
  grant?: 'authorization_code' | 'client_credentials';
  /**
   * Names the authorization server. A secret or key requires it.
   *
   * It is a URL. The secret or key is sent to no other server.
   */
  issuer?: string;
  /**
   * Names the client (by default, one is registered).
   *
   * It is the id that you registered, or the URL of a client metadata document. Without one, a client is registered at
   * each login.
   */
  clientId?: string;
  /** The client's secret. */
  clientSecret?: string;
  /** Replaces the secret with a PKCS #8 key in PEM. */
  privateKey?: string;
  /** Signs with that key (default `'RS256'`). */
  algorithm?: string;
  /** Lists scopes, with spaces (by default, the server's). */
  scope?: string;
  /**
   * Sends each call with its caller's own login.
   *
   * The program's login only reads the list of tools.
   */
  perCaller?: boolean;
}

export type McpServerEntry = StdioServer | HttpServer;

export function isRead({ reads = [], trusted }: McpServerEntry, { name, readOnlyHint }: ParsedDefinition): boolean {
  return reads.some((glob) => matchesGlob(glob, name)) || (trusted === true && readOnlyHint === true);
}

export function isIncluded({ includeTools = ['*'], excludeTools = [] }: McpServerEntry, name: string): boolean {
  const matches = (glob: string) => matchesGlob(glob, name);
  return includeTools.some(matches) && !excludeTools.some(matches);
}

type Field = [expected: string, fits: (value: unknown) => boolean];

const isText = (value: unknown) => typeof value === 'string';
const isTextList = (value: unknown) => Array.isArray(value) && value.every(isText);
const isTextMap = (value: unknown) => isObject(value) && Object.values(value).every((each) => isText(each ?? ''));
const TEXT: Field = ['text', isText];
const FLAG: Field = ['true or false', (value) => typeof value === 'boolean'];
const TOOLS: Field = ['a list of tool names or globs', isTextList];

const COMMON_FIELDS: Record<string, Field> = {
  type: TEXT,
  reads: TOOLS,
  trusted: FLAG,
  includeTools: TOOLS,
  excludeTools: TOOLS,
  prefix: TEXT,
  timeout: ["text such as '30s'", isText],
  secrets: ['a list of field names', isTextList],
  meta: ['a function', (value) => typeof value === 'function'],
  disabled: FLAG,
};
const STDIO_FIELDS: Record<string, Field> = {
  command: ['the name or path of a program', (value) => isText(value) && value !== ''],
  args: ['a list of strings', isTextList],
  env: ['an object of strings', isTextMap],
  cwd: ['a path', isText],
};
const HTTP_FIELDS: Record<string, Field> = {
  url: ['an http or https URL, with any credentials in `headers`', isWebUrl],
  headers: ['an object of strings, each on one line', (value) => isTextMap(value) && areHeaders(value)],
  oauth: ['an object, or false', (value) => isObject(value) || value === false],
};
const OAUTH_FIELDS: Record<string, Field> = {
  grant: [
    "'authorization_code' or 'client_credentials'",
    (value) => value === 'authorization_code' || value === 'client_credentials',
  ],
  issuer: ['the URL of the authorization server', (value) => isText(value) && isWebUrl(value)],
  clientId: TEXT,
  clientSecret: TEXT,
  privateKey: TEXT,
  algorithm: TEXT,
  scope: TEXT,
  perCaller: FLAG,
};

/**
 * Checks the entry of one server, which `what` names in messages. An unknown field is refused, unless `warn` is given:
 * a file is shared with clients that each have fields of their own.
 */
export function readEntry(what: string, given: unknown, warn?: Log): McpServerEntry {
  const spelled = isObject(given) ? withOurSpellings(what, given) : {};
  if ((spelled.command === undefined) === (spelled.url === undefined)) {
    throw new TypeError(`${what} needs either a \`command\` or a \`url\`.`);
  }
  const fields = { ...(spelled.url === undefined ? STDIO_FIELDS : HTTP_FIELDS), ...COMMON_FIELDS };
  const entry = readFields(what, spelled, fields, warn) as unknown as McpServerEntry;
  if (entry.timeout !== undefined) millisecondsOf(entry.timeout, `${what}: \`timeout\``);
  if ('url' in entry && entry.oauth) entry.oauth = readOAuth(`${what}, in \`oauth\``, entry, warn);
  return entry;
}

function readOAuth(what: string, { oauth, headers }: HttpServer, warn?: Log): OAuthClientOptions {
  const options: OAuthClientOptions = readFields(what, { ...oauth }, OAUTH_FIELDS, warn);
  const { grant, issuer, clientId, clientSecret, privateKey } = options;
  const hasSecret = clientSecret !== undefined || privateKey !== undefined;
  if (new Headers(headers).has('authorization')) {
    throw new TypeError(`${what}: there is an Authorization header too. Keep one of the two.`);
  }
  if (grant === 'client_credentials' && !hasSecret) {
    throw new TypeError(`${what}: client credentials need a \`clientSecret\` or a \`privateKey\`.`);
  }
  if (hasSecret && !(clientId && issuer)) {
    throw new TypeError(
      `${what}: a secret or a key needs a \`clientId\` and an \`issuer\`, so that the MCP server can't choose who gets it.`,
    );
  }
  return options;
}

function readFields(what: string, given: Record<string, unknown>, fields: Record<string, Field>, warn?: Log) {
  const known = Object.keys(fields);
  const present = Object.entries(given).filter(([, value]) => value !== undefined);
  if (!warn) refuseUnknownFields(Object.fromEntries(present), known, what);
  const read: Record<string, unknown> = {};
  for (const [field, value] of present) {
    if (!known.includes(field)) {
      const [near] = nearest(field, known, 1);
      warn?.(`${what}: the field "${field}" is ignored.${near ? ` Did you mean "${near}"?` : ''}`);
      continue;
    }
    if (warn && field === 'timeout' && typeof value === 'number') {
      warn(`${what}: a \`timeout\` with no unit is ignored, as clients disagree on it. Write it like '30s'.`);
      continue;
    }
    const [expected, fits] = fields[field] as Field;
    if (!fits(value)) throw new TypeError(`${what}: \`${field}\` must be ${expected}.`);
    read[field] = value;
  }
  return read;
}

function isWebUrl(value: unknown): boolean {
  if (!URL.canParse(String(value))) return false;
  const { protocol, username, password } = new URL(String(value));
  return /^https?:$/.test(protocol) && !username && !password;
}

/** Checked here, because the error of `Headers` quotes the value, which is often a key. */
function areHeaders(value: unknown): boolean {
  try {
    new Headers(value as Record<string, string>);
    return true;
  } catch {
    return false;
  }
}
