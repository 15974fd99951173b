import { checkIdentity } from '../../../gate/caller.ts';
import { methodsWithHelp } from '../../../schema/help.ts';
import { refuseUnknownFields } from '../../../schema/unknown-fields.ts';
import type { Caller } from '../../../tool/tool.ts';
import type { ServerLogins } from './server-logins.ts';

interface Whose {
  /** For a server with `perCaller`. Without it, the login is the program's own. */
  caller?: Caller;
}

/**
 * OAuth logins to MCP servers.
 *
 * `server` is the name of one, and `'default'` for a server that was given alone.
 */
export interface McpLogins {
  /** Names the servers that take a login. */
  readonly servers: readonly string[];
  /**
   * Gives the address to send the person to.
   *
   * They come back to `redirectUrl`.
   */
  start(server: string, options: Whose & { redirectUrl: string | URL }): Promise<string>;
  /**
   * Takes the address at which they came back.
   *
   * `caller` must be the one who started.
   */
  finish(server: string, options: Whose & { url: string | URL }): Promise<void>;
  /** Tells whether there is a login. */
  has(server: string, options?: Whose): Promise<boolean>;
  /** Forgets the tokens, without revoking them. */
  remove(server: string, options?: Whose): Promise<void>;
}

export interface LoginTarget {
  name: string;
  logins: ServerLogins | undefined;
  onChange?(caller: Caller | undefined): Promise<void>;
}

export function loginsOf(targets: readonly LoginTarget[]): McpLogins {
  const servers = targets.flatMap(({ name, logins }) => (logins ? name : []));

  function find(server: string, method: string, options: Whose, ...fields: string[]) {
    refuseUnknownFields(options, ['caller', ...fields], `The second argument of logins.${method}`);
    const { logins, onChange } = targets.find(({ name }) => name === server) ?? {};
    if (!logins) throw new TypeError(`No server "${server}" takes a login. These do: ${servers.join(', ') || 'none'}.`);
    const { caller } = options;
    // A caller that is missing by mistake must not turn a user's login into the program's.
    if ('caller' in options) checkIdentity(caller as Caller, 'caller');
    if (caller && !logins.perCaller) {
      throw new TypeError(
        `All callers share the login to "${server}". For one each, give it oauth: { perCaller: true }.`,
      );
    }
    if (!caller && logins.usesClientCredentials) {
      throw new TypeError(`The program logs in to "${server}" by itself, with its client credentials.`);
    }
    return { logins, onChange, caller };
  }

  return methodsWithHelp<McpLogins>('mcp-consume', {
    servers,
    async start(server, options) {
      const { logins, caller } = find(server, 'start', options, 'redirectUrl');
      const redirectUrl = String(options.redirectUrl);
      if (!URL.canParse(redirectUrl)) throw new TypeError('`redirectUrl` must be the full address of your callback.');
      return logins.start(caller, redirectUrl);
    },
    async finish(server, options) {
      const { logins, onChange, caller } = find(server, 'finish', options, 'url');
      // Node's own server gives only the path and the query.
      await logins.finish(caller, new URL(options.url, 'http://localhost').searchParams);
      await onChange?.(caller);
    },
    async has(server, options = {}) {
      const { logins, caller } = find(server, 'has', options);
      return logins.has(caller);
    },
    async remove(server, options = {}) {
      const { logins, onChange, caller } = find(server, 'remove', options);
      await logins.remove(caller);
      await onChange?.(caller);
    },
  });
}
