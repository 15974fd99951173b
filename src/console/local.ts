import { randomBytes, timingSafeEqual } from 'node:crypto';
import { type Listening, listen } from '../mcp/http-guard.ts';
import type { Toolbox } from '../toolbox/types.ts';
import { PERMISSIONS, type Visitor } from './action.ts';
import { createConsole } from './handler.ts';
import { TOKEN_HEADER } from './protocol.ts';

/** Serves the console to whoever has `url`, as `visitor` with every permission. */
export async function serveConsole(
  toolbox: Toolbox,
  visitor: Omit<Visitor, 'may'>,
  { port, host }: { port: number; host: string },
): Promise<Pick<Listening, 'close'> & { url: string }> {
  const token = randomBytes(24).toString('base64url');
  const expected = Buffer.from(token);
  const handler = createConsole({
    toolbox,
    allowedHosts: [host.includes(':') ? `[${host}]` : host],
    authenticate(request) {
      const given = Buffer.from(request.headers.get(TOKEN_HEADER) ?? '');
      const right = given.length === expected.length && timingSafeEqual(given, expected);
      return right ? { ...visitor, may: PERMISSIONS } : undefined;
    },
  });
  const { origin, close } = await listen(handler.fetch, port, host);
  // A browser refuses the address that stands for all addresses. It sends a fragment to no server, so no log has it.
  return { url: `${origin.replace(/\/(0\.0\.0\.0|\[::\]):/, '/localhost:')}/#token=${token}`, close };
}
