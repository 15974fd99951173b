import { existsSync, mkdirSync, renameSync, unwatchFile, watchFile, writeFileSync } from 'node:fs';
import { dirname, isAbsolute } from 'node:path';
import { fileURLToPath } from 'node:url';
import { readText } from '../../files/data-file.ts';
import { isObject } from '../../schema/json.ts';
import type { ParsedDefinition } from '../../tool/layouts.ts';
import { messageOf } from '../common.ts';

const VERSION = 1;
const WATCH_MS = 1000;

/** The accepted definitions of one server, by the server's own names. */
export type Pins = Map<string, ParsedDefinition>;

/** The file of accepted definitions. Other processes may change it, so each change starts from what is on disk. */
export class Lock {
  readonly path: string;
  #servers: Map<string, Pins>;

  constructor(location: string | URL) {
    this.path = location instanceof URL ? fileURLToPath(location) : location;
    if (!isAbsolute(this.path)) {
      // A client starts its servers in a folder of its own choice, where a new lock would accept anything.
      throw new TypeError(
        `\`lock\` must not depend on the working folder. Write new URL(${JSON.stringify(location)}, import.meta.url).`,
      );
    }
    this.#servers = read(this.path);
  }

  /** `undefined` for a server that has never been seen. */
  pinsOf(server: string): Pins | undefined {
    return this.#servers.get(server);
  }

  /** Takes in what others have accepted. A server that has gone from the file keeps its pins until we end. */
  reload(): void {
    this.#servers = new Map([...this.#servers, ...read(this.path)]);
  }

  pin(server: string, definitions: readonly ParsedDefinition[]): void {
    this.reload();
    const pins = new Map([...(this.pinsOf(server) ?? []), ...definitions.map((each) => [each.name, each] as const)]);
    const servers = new Map(this.#servers).set(server, pins);
    write(this.path, servers);
    this.#servers = servers;
  }

  /** Returns a function that ends this. */
  watch(onChange: () => void): () => void {
    watchFile(this.path, { interval: WATCH_MS, persistent: false }, onChange);
    return () => unwatchFile(this.path, onChange);
  }
}

function read(path: string): Map<string, Pins> {
  if (!existsSync(path)) return new Map();
  const damaged = (why: string) => new Error(`${path} is not a lock file that can be read. ${why} Restore it.`);
  const text = readText(path);
  let lock: unknown;
  try {
    lock = JSON.parse(text);
  } catch (error) {
    throw damaged(`${messageOf(error)}.`);
  }
  if (!isObject(lock) || typeof lock.version !== 'number') throw damaged('It has no version.');
  if (lock.version > VERSION) {
    throw new Error(`${path} has format ${lock.version}, and this toolcrib reads format ${VERSION}. Upgrade toolcrib.`);
  }
  if (!isObject(lock.servers)) throw damaged('It lists no servers.');
  return new Map(
    Object.entries(lock.servers).map(([server, tools]) => {
      if (!Array.isArray(tools) || !tools.every((tool) => typeof tool?.name === 'string')) {
        throw damaged(`The entry of "${server}" is not a list of tools.`);
      }
      return [server, new Map(tools.map((tool) => [tool.name, tool]))];
    }),
  );
}

function write(path: string, servers: Map<string, Pins>): void {
  const sorted = <T>(map: Map<string, T>) => [...map].sort(([a], [b]) => (a < b ? -1 : 1));
  const entries = sorted(servers).map(([server, pins]) => [server, sorted(pins).map(([, tool]) => tool)]);
  const text = JSON.stringify({ version: VERSION, servers: Object.fromEntries(entries) }, null, 2);
  // No reader sees half a file.
  const draft = `${path}.${process.pid}.tmp`;
  try {
    if (Buffer.byteLength(text) >= 64 * 2 ** 20) throw new Error('It would be larger than 64 MB.');
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(draft, `${text}\n`, { flush: true });
    renameSync(draft, path);
  } catch (cause) {
    throw new Error(`Can't write ${path}. ${messageOf(cause)}`, { cause });
  }
}
