import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

const env = { ...process.env, PATH: `${process.env.PATH}:/usr/sbin` };

export const HAS_PGBOUNCER = spawnSync('pgbouncer', ['--version'], { env }).status === 0;

/** Starts PgBouncer in transaction mode, before one schema of the server at `url`. Gives the options of a pool on it. */
export async function startPgBouncer(url, schema) {
  const { hostname, port, username, password, pathname } = new URL(url);
  const folder = mkdtempSync(join(tmpdir(), 'toolcrib-pgbouncer-'));
  chmodSync(folder, 0o777);
  const server = `host=${hostname} port=${port} user=${username} password=${password} dbname=${pathname.slice(1)}`;
  writeFileSync(
    join(folder, 'pgbouncer.ini'),
    [
      '[databases]',
      `crib = ${server} connect_query='SET search_path = ${schema}'`,
      '[pgbouncer]',
      `unix_socket_dir = ${folder}`,
      ...['auth_type = any', 'pool_mode = transaction', 'default_pool_size = 3', 'server_round_robin = 1'],
    ].join('\n'),
  );
  // It refuses to run as root.
  const user = process.getuid() === 0 ? ['--user', 'nobody'] : [];
  const child = spawn('pgbouncer', [...user, join(folder, 'pgbouncer.ini')], {
    env,
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  const exited = once(child, 'exit');
  for await (const line of createInterface(child.stderr)) if (line.includes('process up')) break;
  child.stderr.resume();
  return {
    options: { host: folder, port: 6432, database: 'crib', user: username },
    async stop() {
      child.kill('SIGKILL');
      await exited;
      rmSync(folder, { recursive: true });
    },
  };
}
