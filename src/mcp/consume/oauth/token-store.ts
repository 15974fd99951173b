import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

/** Longer than a request to an authorization server may take, so such a lock was left by a process that died. */
const STALE_LOCK_MS = 30_000;
const LOCK_POLL_MS = 25;

/**
 * Where OAuth logins are kept. A `Map` will do.
 *
 * A key is 64 hex digits, and a value is text that holds tokens.
 */
export interface TokenStore {
  /** Reads a login. */
  get(key: string): string | null | undefined | Promise<string | null | undefined>;
  /** Saves one. */
  set(key: string, value: string): unknown;
  /** Removes one. */
  delete(key: string): unknown;
  /**
   * Runs `work` in one process at a time.
   *
   * Many servers end a login whose refresh token is used twice.
   */
  lock?<T>(key: string, work: () => Promise<T>): Promise<T>;
}

export function openTokenStore(given: string | URL | TokenStore | undefined): TokenStore {
  if (given === undefined) return defaultStore();
  const store = given instanceof URL ? fileURLToPath(given) : given;
  if (typeof store === 'string' && isAbsolute(store)) return folderStore(store);
  if (['get', 'set', 'delete'].every((method) => typeof Object(store)[method] === 'function'))
    return store as TokenStore;
  throw new TypeError('`tokens` must be the absolute path or file URL of a folder, or have get, set and delete.');
}

function defaultStore(): TokenStore {
  try {
    return folderStore(join(homedir(), '.local', 'state', 'toolcrib', 'tokens'));
  } catch (cause) {
    // A container may run as a user with no home. Servers that need no login must still work.
    const refuse = () => Promise.reject(new Error('There is no home folder for logins. Give `tokens`.', { cause }));
    return { get: () => undefined, set: refuse, delete: refuse };
  }
}

/** One file for each key, which only the system's user can read. */
function folderStore(folder: string): TokenStore {
  const pathOf = (key: string) => join(folder, `${key}.json`);
  const makeFolder = () => {
    if (mkdirSync(folder, { recursive: true, mode: 0o700 })) writeFileSync(join(folder, '.gitignore'), '*\n');
  };
  return {
    get: (key) => (existsSync(pathOf(key)) ? readFileSync(pathOf(key), 'utf8') : undefined),
    set(key, value) {
      makeFolder();
      const draft = `${pathOf(key)}.${crypto.randomUUID()}.tmp`;
      writeFileSync(draft, value, { mode: 0o600, flag: 'wx', flush: true });
      renameSync(draft, pathOf(key));
    },
    delete: (key) => rmSync(pathOf(key), { force: true }),
    async lock(key, work) {
      makeFolder();
      const path = `${pathOf(key)}.lock`;
      while (!tryLock(path)) await setTimeout(LOCK_POLL_MS);
      return work().finally(() => rmSync(path, { force: true }));
    },
  };
}

function tryLock(path: string): boolean {
  try {
    writeFileSync(path, '', { flag: 'wx', mode: 0o600 });
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
    const takenAt = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
    if (Math.abs(Date.now() - takenAt) > STALE_LOCK_MS) rmSync(path, { force: true });
    return false;
  }
}
