import type { Duration } from '../../gate/time.ts';
import { millisecondsOf } from '../../gate/time.ts';
import { refuseUnknownFields } from '../../schema/unknown-fields.ts';
import { type Log, safeLog } from '../common.ts';
import { type McpServers, readServers } from './config/servers.ts';
import { openTokenStore, type TokenStore } from './oauth/token-store.ts';
import type { McpTools } from './source.ts';

export interface McpToolsOptions {
  /** A file that pins each server's definitions when it first answers. A tool that differs from it is set aside. */
  lock?: string | URL;
  /** How long to wait for the servers' lists. `'15s'` by default. The tools of a slower server join later. */
  wait?: Duration;
  /** Where OAuth logins are kept: a folder, or a store of your own. By default, a folder of the system's user. */
  tokens?: string | URL | TokenStore;
  /** Takes warnings, and what the servers print. By default they go to standard error. */
  log?: Log;
}

/** Connects to MCP servers, and makes tools of theirs. A server that is down is reported, and tried again. */
export async function mcpTools(servers: McpServers, options: McpToolsOptions = {}): Promise<McpTools> {
  refuseUnknownFields(options, ['lock', 'wait', 'tokens', 'log'], 'The second argument of mcpTools');
  const log = safeLog(options.log);
  const waitMs = millisecondsOf(options.wait ?? '15s', '`wait`');
  const list = await readServers(servers, log);
  const perCaller = list.servers.find(({ entry }) => 'url' in entry && entry.oauth && entry.oauth.perCaller);
  if (perCaller && options.tokens === undefined) {
    // In the default folder, two apps that each have a caller "1" would share that caller's login.
    throw new TypeError(
      `MCP server "${perCaller.name}" has a login for each caller. Say where this app keeps them: mcpTools(servers, { tokens }).`,
    );
  }
  const tokens = openTokenStore(options.tokens);
  const lock = options.lock === undefined ? undefined : new (await import('./lock.ts')).Lock(options.lock);
  const { openServers } = await import('./source.ts');
  return openServers(list, { lock, log, tokens, waitMs });
}
