import type { Duration } from '../../gate/time.ts';
import { millisecondsOf } from '../../gate/time.ts';
import { refuseUnknownFields } from '../../schema/unknown-fields.ts';
import { type Log, safeLog } from '../common.ts';
import { type McpServers, readServers } from './servers.ts';
import type { McpTools } from './source.ts';

export interface McpToolsOptions {
  /** A file that pins each server's definitions at first sight. A tool that differs from it is set aside. */
  lock?: string | URL;
  /** How long to wait for the servers' lists. `'15s'` by default. The tools of a slower server join later. */
  wait?: Duration;
  /** Takes warnings, and what the servers print. By default they go to standard error. */
  log?: Log;
}

/** Connects to MCP servers, and makes tools of theirs. A server that is down is reported, and tried again. */
export async function mcpTools(servers: McpServers, options: McpToolsOptions = {}): Promise<McpTools> {
  refuseUnknownFields(options, ['lock', 'wait', 'log'], 'The second argument of mcpTools');
  const log = safeLog(options.log);
  const waitMs = millisecondsOf(options.wait ?? '15s', '`wait`');
  const named = await readServers(servers, log);
  const lock = options.lock === undefined ? undefined : new (await import('./lock.ts')).Lock(options.lock);
  const { openServers } = await import('./source.ts');
  return openServers(named, { lock, log, waitMs });
}
