import type { ServerContext } from '@modelcontextprotocol/server';
import type { Dialect } from '../../dialect/dialect.ts';
import { APIS, type Api } from '../../dialect/entry.ts';
import type { Gate } from '../../gate/gate.ts';
import type { Pending } from '../../gate/outcome.ts';
import type { Duration } from '../../gate/time.ts';
import { millisecondsOf } from '../../gate/time.ts';
import { refuseUnknownFields } from '../../schema/unknown-fields.ts';
import type { Caller, Context } from '../../tool/tool.ts';
import { gateOf, type Toolbox } from '../../toolbox/types.ts';
import { IMPLEMENTATION, type Log, safeLog } from '../common.ts';
import { type Catalog, catalogs } from './catalog.ts';
import { instructionsFor } from './instructions.ts';

/** One call of a client. */
export interface McpCall {
  caller: Caller;
  /** Over HTTP. */
  request?: Request;
  /** The SDK's side of the call: its `_meta`, and ways to log to the client or to ask it something. */
  mcp: ServerContext['mcpReq'];
}

/**
 * The options of every transport.
 *
 * Any outcome but `ok` reaches the client as `isError`, with its status in `_meta["toolcrib/status"]`. A read is
 * cancelled with its request, and a write that has started goes on.
 */
export interface ServeOptions {
  /** Names the server (default `toolcrib`). */
  name?: string;
  /** Its version (default: toolcrib's). */
  version?: string;
  /**
   * Advises the client's model.
   *
   * The advice is on the tools as a whole.
   */
  instructions?: string;
  /**
   * Compiles the schemas for this API.
   *
   * The calls are decoded to the author's schema.
   */
  for?: Api;
  /** Overrides that API's rules. */
  dialect?: Partial<Dialect>;
  /**
   * Sets how long a call waits for approval (default `'45s'`).
   *
   * It also covers the wait for a suspended call. `0` answers at once. Clients give up after 60 seconds.
   */
  hold?: Duration;
  /**
   * Lets callers confirm their own calls (by default, on stdio).
   *
   * It applies under a rule that names no `approver`.
   */
  confirm?: boolean;
  /** Makes each call's `context`. */
  context?(call: McpCall): Context | Promise<Context>;
  /**
   * Receives each call that is left waiting.
   *
   * They wait for someone other than the client's user.
   */
  onPending?(pending: Pending): void;
  /** Takes warnings (default: standard error). */
  log?: Log;
}

const SERVE_OPTIONS = [
  'name',
  'version',
  'instructions',
  'for',
  'dialect',
  'hold',
  'confirm',
  'context',
  'onPending',
  'log',
] satisfies (keyof ServeOptions)[];

/** Those that only HTTP takes. */
export const HANDLER_OPTIONS = ['authenticate', 'oauth', 'sessions', 'allowedHosts', 'allowedOrigins'];

/** What all connections to one served toolbox share. */
export interface ServeSettings extends Pick<ServeOptions, 'context' | 'onPending'> {
  toolbox: Toolbox;
  gate: Gate;
  implementation: { name: string; version: string };
  holdMs: number;
  confirm: boolean;
  log: Log;
  catalogFor(caller: Caller): Catalog;
  instructionsFor(caller: Caller): string | undefined;
}

/** `more` names the options of the transport. */
export function readServeOptions(toolbox: Toolbox, options: ServeOptions, more: readonly string[]): ServeSettings {
  refuseUnknownFields(options, [...SERVE_OPTIONS, ...more], 'The MCP server');
  const { name = IMPLEMENTATION.name, version = IMPLEMENTATION.version, for: api, dialect, hold = '45s' } = options;
  const { instructions, context, onPending } = options;
  if (api !== undefined && !APIS.includes(api)) throw new TypeError(`\`for\` must be one of: ${APIS.join(', ')}.`);
  if (dialect && !api) throw new TypeError('A `dialect` adjusts the rules of an API. Name that with `for`.');
  if (context !== undefined && typeof context !== 'function') {
    throw new TypeError('`context` must be a function that makes the context of a call, such as () => ({ db }).');
  }
  const gate = gateOf(toolbox);
  const log = safeLog(options.log);
  const catalogOf = catalogs(api, dialect, log);
  return {
    toolbox,
    gate,
    implementation: { name, version },
    context,
    onPending,
    holdMs: hold === 0 ? 0 : millisecondsOf(hold, '`hold`'),
    confirm: options.confirm === true,
    log,
    instructionsFor: (caller) => instructionsFor(gate, instructions, caller),
    catalogFor: (caller) => catalogOf(toolbox.tools({ caller })),
  };
}
