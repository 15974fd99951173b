import { type Command, InvalidArgumentError } from 'commander';
import type { McpLogins } from '../../mcp/consume/oauth/logins.ts';
import type { McpTools } from '../../mcp/consume/source.ts';
import { visibleLine } from '../../schema/visible-text.ts';
import type { Caller } from '../../tool/tool.ts';
import { gateOf } from '../../toolbox/types.ts';
import { isModule } from '../find-config.ts';
import { callerOption } from '../options.ts';
import { warn } from '../output.ts';
import type { Session } from '../session.ts';

const WAIT_MS = 600_000;

interface Flags {
  caller?: Caller;
  redirectUrl?: URL;
  logout?: boolean;
}

interface Target {
  logins: McpLogins;
  server: string;
}

export function registerLogin(program: Command, session: Session): void {
  program
    .command('login')
    .description('log in to an MCP server that is behind OAuth')
    .argument('<server>', "its name in the config, or in the client's file that --config names; or its URL")
    .option('--redirect-url <url>', 'the loopback address that your client is registered with', parseRedirectUrl)
    .addOption(Object.assign(callerOption(), { description: 'whose login it is, for a server with perCaller' }))
    .option('--logout', 'forget the login')
    .action(async (name: string, { caller, redirectUrl, logout }: Flags) => {
      const target = await findTarget(name, session);
      const whose = caller ? { caller } : {};
      if (logout) await target.logins.remove(target.server, whose);
      else await logIn(target, whose, redirectUrl ?? new URL('http://127.0.0.1:0/callback'), session);
      session.report({ server: name, loggedIn: !logout }, () => [
        visibleLine(`Logged ${logout ? 'out of' : 'in to'} ${name}.`),
      ]);
    });
}

async function findTarget(name: string, session: Session): Promise<Target> {
  const { UNNAMED } = await import('../../mcp/common.ts');
  const isUrl = /^https?:\/\//i.test(name);
  const given = isUrl ? name : session.configOption;
  let candidates: McpLogins[];
  if (given !== undefined && (isUrl || !isModule(given))) {
    const [{ readServers }, { loginsOf }, { ServerLogins }, { openTokenStore }] = await Promise.all([
      import('../../mcp/consume/config/servers.ts'),
      import('../../mcp/consume/oauth/logins.ts'),
      import('../../mcp/consume/oauth/server-logins.ts'),
      import('../../mcp/consume/oauth/token-store.ts'),
    ]);
    const { servers } = await readServers(given, (line) => warn(visibleLine(line)));
    const store = openTokenStore(undefined);
    candidates = [loginsOf(servers.map((server) => ({ name: server.name, logins: ServerLogins.of(server, store) })))];
  } else candidates = gateOf(await session.toolbox()).sources.flatMap((source) => (source as McpTools).logins ?? []);

  const server = isUrl ? UNNAMED : name;
  const logins = candidates.find(({ servers }) => servers.includes(server));
  if (logins) return { logins, server };
  const names = candidates.flatMap(({ servers }) => servers).join(', ') || 'none';
  throw new Error(`The config has no server "${name}" that takes a login. These do: ${names}.`);
}

/** Listens on loopback for the person's browser to come back from the authorization server. */
async function logIn({ logins, server }: Target, whose: { caller?: Caller }, redirectUrl: URL, session: Session) {
  const { listen, refusal } = await import('../../mcp/http-guard.ts');
  const stopped = session.stopped();
  let state: string | null | undefined;
  let onReturn: (url: string) => void;
  const returned = new Promise<string>((resolve) => (onReturn = resolve));
  const listening = await listen(
    ({ url }) => {
      // Any page in the browser could request this address, and must not end the login by that.
      if (!state || new URL(url).searchParams.get('state') !== state) return refusal(404, 'No such login.');
      onReturn(url);
      return new Response('You can close this page. The terminal shows whether the login worked.\n');
    },
    Number(redirectUrl.port || 80),
    redirectUrl.hostname.replace(/^\[|\]$/g, ''),
  );
  session.onClose(listening.close);
  redirectUrl.port = new URL(listening.origin).port;

  const address = await logins.start(server, { ...whose, redirectUrl });
  state = new URL(address).searchParams.get('state');
  warn(`To log in, open this address in a browser on this machine:\n${address}`);
  const late = new Promise<void>((resolve) => setTimeout(resolve, WAIT_MS));
  const url = await Promise.race([returned, stopped, late]);
  if (!url) throw new Error('The login was not finished. Run the command again.');
  await logins.finish(server, { ...whose, url });
}

function parseRedirectUrl(text: string): URL {
  if (/^http:\/\/(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(\/|$)/.test(text) && URL.canParse(text)) return new URL(text);
  throw new InvalidArgumentError('Expected an address on this machine, such as http://127.0.0.1:8976/callback.');
}
