import { existsSync, mkdirSync, renameSync, unwatchFile, watchFile, writeFileSync } from 'node:fs';
import { dirname, isAbsolute } from 'node:path';
import { fileURLToPath } from 'node:url';
import { readText } from '../../files/data-file.ts';
import { isObject, own } from '../../schema/json.ts';
import type { ParsedDefinition } from '../../tool/layouts.ts';
import { messageOf } from '../common.ts';
import type { ToolDisplay } from '../tool-display.ts';
import type { Listing } from './list.ts';

const VERSION = 1;
const WATCH_MS = 1000;

/** What was accepted of one server, by the server's own names. A file of 0.1.0 has only the definitions. */
export interface Pins {
  definitions: Map<string, ParsedDefinition>;
  displays: Map<string, ToolDisplay>;
  instructions?: string;
}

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

  /** Reads what other processes have accepted. A server that has gone from the file keeps its pins in this one. */
  reload(): void {
    this.#servers = new Map([...this.#servers, ...read(this.path)]);
  }

  pin(server: string, { tools = [], instructions }: Partial<Listing>): void {
    this.reload();
    const before = this.pinsOf(server);
    const pins: Pins = {
      definitions: new Map(before?.definitions),
      displays: new Map(before?.displays),
      instructions: instructions ?? before?.instructions,
    };
    for (const { definition, display } of tools) {
      pins.definitions.set(definition.name, definition);
      pins.displays.set(definition.name, display);
    }
    const servers = new Map(this.#servers).set(server, pins);
    write(this.path, servers);
    this.#servers = servers;
  }

  /** Returns a function that stops watching. */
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
  const passedOn = isObject(lock.passedOn) ? lock.passedOn : {};
  return new Map(
    Object.entries(lock.servers).map(([server, tools]) => {
      if (!Array.isArray(tools) || !tools.every((tool) => typeof tool?.name === 'string')) {
        throw damaged(`The entry of "${server}" is not a list of tools.`);
      }
      const { instructions, tools: displays } = Object(own(passedOn, server));
      const pins: Pins = {
        definitions: new Map(tools.map((tool) => [tool.name, tool])),
        displays: new Map(Object.entries(displays ?? {})),
        instructions,
      };
      return [server, pins];
    }),
  );
}

function write(path: string, servers: Map<string, Pins>): void {
  const sorted = <T>(map: Map<string, T>) => [...map].sort(([a], [b]) => (a < b ? -1 : 1));
  const byServer = (part: (pins: Pins) => unknown) =>
    Object.fromEntries(sorted(servers).map(([server, pins]) => [server, part(pins)]));
  const lock = {
    version: VERSION,
    servers: byServer(({ definitions }) => sorted(definitions).map(([, definition]) => definition)),
    // Apart from the definitions, so that a release that doesn't know this part can still use the file.
    passedOn: byServer(({ instructions, displays }) => ({ instructions, tools: Object.fromEntries(sorted(displays)) })),
  };
  const text = JSON.stringify(lock, null, 2);
  // It is renamed into place, so that no reader sees half a file.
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
