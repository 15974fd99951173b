import { millisecondsOf } from '../../gate/time.ts';
import { isObject, type Json } from '../../schema/json.ts';
import { nearest } from '../../schema/nearest.ts';
import type { RunContext } from '../../tool/tool.ts';
import type { Log } from '../common.ts';

/** What we add to the entry of a server. Desktop clients ignore these fields. */
interface Treatment {
  /** The server's own names, or globs, of the tools that change nothing. The others are writes. */
  reads?: readonly string[];
  /** Also takes the server's word for which tools are reads (`readOnlyHint`). */
  trusted?: boolean;
  /** Put before each tool's name. By default the server's name and `__`, or nothing if it has no name. */
  prefix?: string;
  /** How long a call may take, such as `'2m'`, if not the toolbox's `timeout`. */
  timeout?: string;
  /** Names of arguments that hold secrets, beyond the well-known ones and those that a schema marks. */
  secrets?: string[];
  /** The `_meta` of each call: a way to tell the server who asks. */
  meta?(call: RunContext): Record<string, unknown>;
  disabled?: boolean;
}

export interface StdioServer extends Treatment {
  type?: 'stdio';
  command: string;
  args?: readonly string[];
  /** All of the server's environment, but for `PATH` and `HOME`. */
  env?: Record<string, string | undefined>;
  cwd?: string;
}

export interface HttpServer extends Treatment {
  /** `'sse'` is the HTTP transport of 2024. */
  type?: 'http' | 'streamable-http' | 'sse';
  url: string | URL;
  headers?: Record<string, string>;
}

export type McpServerEntry = StdioServer | HttpServer;

/** One server, named servers as desktop clients list them, or the path of a file with such a list. */
export type McpServers = McpServerEntry | { mcpServers: Record<string, McpServerEntry> } | string | URL;

export interface NamedServer {
  name: string;
  prefix: string;
  entry: McpServerEntry;
}

const isText = (value: unknown) => typeof value === 'string';
const isTextList = (value: unknown) => Array.isArray(value) && value.every(isText);
const isTextMap = (value: unknown) => isObject(value) && Object.values(value).every((each) => isText(each ?? ''));
const isBoolean = (value: unknown) => typeof value === 'boolean';

function isWebUrl(value: unknown): boolean {
  if (!URL.canParse(String(value))) return false;
  const { protocol, username, password } = new URL(String(value));
  return /^https?:$/.test(protocol) && !username && !password;
}

const FIELDS = new Map<string, [expected: string, fits: (value: unknown) => boolean]>([
  ['type', ['text', isText]],
  ['command', ['the name or path of a program', (value) => isText(value) && value !== '']],
  ['args', ['a list of strings', isTextList]],
  ['env', ['an object of strings', isTextMap]],
  ['cwd', ['a path', isText]],
  ['url', ['an http or https URL, with any credentials in `headers`', isWebUrl]],
  ['headers', ['an object of strings, each on one line', (value) => isTextMap(value) && areHeaders(value)]],
  ['reads', ['a list of tool names or globs', isTextList]],
  ['trusted', ['true or false', isBoolean]],
  ['prefix', ['text', isText]],
  ['timeout', ["text such as '30s'", isText]],
  ['secrets', ['a list of field names', isTextList]],
  ['meta', ['a function', (value) => typeof value === 'function']],
  ['disabled', ['true or false', isBoolean]],
]);

/** Checks what the user gave, before anything is started. */
export async function readServers(given: McpServers, log: Log): Promise<NamedServer[]> {
  const config: unknown = isText(given) || given instanceof URL ? await readConfig(given) : given;
  if (isObject(config)) {
    const misplaced = ['lock', 'wait', 'log'].find((option) => option in config);
    if (misplaced) throw new TypeError(`Pass \`${misplaced}\` as an option: mcpTools(servers, { ${misplaced} }).`);
    if ('command' in config || 'url' in config) return [readServer('default', '', config, log)];
    const named = config.mcpServers ?? config.servers;
    if (isObject(named)) return Object.entries(named).map(([name, entry]) => readServer(name, `${name}__`, entry, log));
  }
  throw new TypeError(
    'mcpTools takes { mcpServers: { NAME: server } }, one server ({ command } or { url }), or a file.',
  );
}

async function readConfig(location: string | URL): Promise<unknown> {
  if (/^https?:\/\//i.test(String(location))) return { url: location };
  const { readDataFile } = await import('../../files/data-file.ts');
  return withVariables(readDataFile(location).value, location);
}

/** Fills in `${NAME}`, `${env:NAME}` and `${NAME:-fallback}`, which keep keys out of such files. */
function withVariables(value: Json, file: string | URL): Json {
  if (Array.isArray(value)) return value.map((item) => withVariables(item, file));
  if (isObject(value)) {
    if (value.disabled === true) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, withVariables(item, file)]));
  }
  if (!isText(value)) return value;
  return value.replace(/\$\{(?:env:)?(\w+)(?::-([^}]*))?\}/g, (_, name: string, fallback?: string) => {
    const found = process.env[name] || (fallback ?? process.env[name]);
    if (found === undefined) throw new Error(`${file} uses the environment variable ${name}, which is not set.`);
    return found;
  });
}

function readServer(name: string, defaultPrefix: string, given: unknown, log: Log): NamedServer {
  const entry = readEntry(`MCP server "${name}"`, given, log);
  return { name, prefix: entry.prefix ?? defaultPrefix, entry };
}

/** `what` names the server, for messages. */
export function readEntry(what: string, given: unknown, log: Log): McpServerEntry {
  if (!isObject(given) || (given.command === undefined) === (given.url === undefined)) {
    throw new TypeError(`${what} needs either a \`command\` or a \`url\`.`);
  }
  const fields: Record<string, unknown> = {};
  for (const [field, value] of Object.entries(given)) {
    const [expected, fits] = FIELDS.get(field) ?? [];
    if (value === undefined) continue;
    if (!fits) {
      // Each desktop client has fields of its own.
      const [near] = nearest(field, FIELDS.keys(), 1);
      log(`${what}: the field "${field}" is ignored.${near ? ` Did you mean "${near}"?` : ''}`);
    } else if (field === 'timeout' && typeof value === 'number') {
      log(`${what}: a \`timeout\` with no unit is ignored, as clients disagree on it. Write it like '30s'.`);
    } else if (fits(value)) fields[field] = value;
    else throw new TypeError(`${what}: \`${field}\` must be ${expected}.`);
  }
  const entry = fields as unknown as McpServerEntry;
  if (entry.timeout !== undefined) millisecondsOf(entry.timeout, `${what}: \`timeout\``);
  return entry;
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
