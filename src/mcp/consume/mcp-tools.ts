import type { Duration } from '../../gate/time.ts';
import { millisecondsOf } from '../../gate/time.ts';
import { withHelp } from '../../schema/help.ts';
import { refuseUnknownFields } from '../../schema/unknown-fields.ts';
import { type Log, safeLog } from '../common.ts';
import { type McpServers, readServers } from './config/servers.ts';
import { openTokenStore, type TokenStore } from './oauth/token-store.ts';
import type { McpTools } from './source.ts';

export interface McpToolsOptions {
  /**
   * Names a file that pins the definitions.
   *
   * Each server is pinned when it first answers. A tool that differs from the file is set aside.
   */
  lock?: string | URL;
  /**
   * Bounds the wait for the lists (default `'15s'`).
   *
   * The tools of a slower server join later.
   */
  wait?: Duration;
  /**
   * Keeps OAuth logins (by default, in the user's folder).
   *
   * It is a folder, or a store of your own. The default belongs to the system's user.
   */
  tokens?: string | URL | TokenStore;
  /** Takes warnings and servers' output (default: standard error). */
  log?: Log;
}

/**
 * Connects to MCP servers, and gives their tools.
 *
 * A server that is down is reported, and tried again.
 *
 * A write is `interrupted` if the server answers `isError`, dies or doesn't answer in time, since it may have taken
 * effect. It is `failed` if the server refuses the request or can't be reached, and `not_run` if a login is needed.
 */
export function mcpTools(servers: McpServers, options: McpToolsOptions = {}): Promise<McpTools> {
  return withHelp('mcp-consume', async () => {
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
  });
}
