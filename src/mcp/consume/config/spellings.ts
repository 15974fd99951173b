import { isObject } from '../../../schema/json.ts';

/** What other MCP clients call our fields. */
const SPELLINGS = Object.entries({
  url: ['serverUrl', 'serverURL', 'server_url', 'httpUrl', 'baseUrl', 'uri'],
  type: ['transport', 'transportType'],
  headers: ['http_headers'],
  env: ['environment'],
  includeTools: ['enabled_tools'],
  excludeTools: ['disabledTools', 'disabled_tools'],
});
const ENABLED_FIELDS = ['enabled', 'isActive'];

export function isDisabled(entry: unknown): boolean {
  return isObject(entry) && (entry.disabled === true || ENABLED_FIELDS.some((field) => entry[field] === false));
}

/** A copy of the entry of a server that is not disabled, as we spell it. `what` names the server in messages. */
export function withOurSpellings(what: string, given: Record<string, unknown>): Record<string, unknown> {
  // Programs that write these files put `null` in a field that is not set.
  const entry = Object.fromEntries(Object.entries(given).filter(([, value]) => value != null));
  for (const [ours, others] of SPELLINGS) {
    for (const other of others.filter((field) => field in entry)) {
      if (ours in entry && JSON.stringify(entry[ours]) !== JSON.stringify(entry[other])) {
        throw new TypeError(`${what}: \`${other}\` differs from \`${ours}\`. Keep one of the two.`);
      }
      entry[ours] = entry[other];
      delete entry[other];
    }
  }
  for (const field of ENABLED_FIELDS) {
    if ((entry[field] ?? true) !== true) throw new TypeError(`${what}: \`${field}\` must be true or false.`);
    delete entry[field];
  }
  // Any other type only says whether the server is a program or a URL, which its fields say too.
  if (typeof entry.type === 'string' && !/^(sse|.*http)$/i.test(entry.type)) delete entry.type;
  else if (typeof entry.type === 'string') entry.type = entry.type.toLowerCase();

  const { command, args = [], oauth } = entry;
  if (Array.isArray(command) && Array.isArray(args)) {
    Object.assign(entry, { command: command[0], args: [...command.slice(1), ...args] });
  } else if (isObject(command)) {
    const { path, ...rest } = command;
    Object.assign(entry, rest, { command: path });
  }
  if (Array.isArray(entry.args)) entry.args = entry.args.map(asText);
  for (const field of ['env', 'headers']) {
    const values = entry[field];
    if (isObject(values) && Object.values(values).some((value) => asText(value) !== value)) {
      entry[field] = Object.fromEntries(Object.entries(values).map(([name, value]) => [name, asText(value)]));
    }
  }
  if (isObject(oauth) && Array.isArray(oauth.scopes)) {
    const { scopes, ...rest } = oauth;
    entry.oauth = { scope: scopes.join(' '), ...rest };
  }
  return entry;
}

/** People write a port or a flag without quotes. A number that may have lost digits stays, to be refused. */
function asText(value: unknown): unknown {
  const isExact = typeof value === 'number' && Math.abs(value) <= Number.MAX_SAFE_INTEGER;
  return isExact || typeof value === 'boolean' ? String(value) : value;
}
