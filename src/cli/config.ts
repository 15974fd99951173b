import { existsSync, realpathSync } from 'node:fs';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { createJiti } from 'jiti';
import { sqliteStore } from '../store/sqlite.ts';
import type { Store } from '../store/store.ts';
import type { Caller, Context } from '../tool/tool.ts';
import { gateOf, isToolbox, type Toolbox } from '../toolbox/types.ts';
import { foldersUpFrom } from './find-config.ts';
import { isCaller } from './options.ts';
import { describeError } from './output.ts';
import { DATABASE, makeStateFolder } from './state-folder.ts';

/** What a config module exports. */
export interface Config {
  path: string;
  toolbox: Toolbox;
  /** Who calls from the command line, unless `--caller` says otherwise. */
  caller: Caller;
  /** What handlers and rules get as `context`. */
  context: Context;
  /** The settings of `toolcrib serve`. */
  mcp?: unknown;
}

/** Runs a config module. A toolbox that has no store gets SQLite beside the config, on first use. */
export async function loadConfig(path: string): Promise<Config> {
  if (!existsSync(path)) throw new Error(`Can't read ${path}. There is no such file.`);
  const exported = await importModule(resolve(path)).catch((cause: unknown) => {
    throw new Error(`Can't load ${path}: ${describeError(cause)}`, { cause });
  });
  const { default: toolbox, caller = { id: 'cli' }, context, mcp } = exported;
  if (!isToolbox(toolbox)) {
    throw new Error(`${path} must default-export a toolbox: export default createToolbox({ tools }).`);
  }
  if (!isCaller(caller)) throw new Error(`The caller that ${path} exports needs an id: { id: 'user-7' }.`);
  gateOf(toolbox).useDefaultStore(() => sqliteStore(join(makeStateFolder(path), DATABASE)));
  return { path, toolbox, caller, context, mcp };
}

/** From another folder, a relative path would begin a second database, with none of the keys, approvals and budgets. */
export function refuseSecondDatabase({ path, toolbox }: Config): void {
  const file = (gateOf(toolbox).givenOptions() as { store?: Store }).store?.fileInWorkingFolder;
  if (file === undefined || existsSync(file)) return;
  const folder = realpathSync(dirname(path));
  if (folder === process.cwd()) return;
  const given = relative('.', file).replaceAll(sep, '/');
  throw new Error(
    `${path} names its store by a relative path, so from this folder it would begin an empty database at ${file}. Run the command in ${folder}, or write sqliteStore(new URL('${given}', import.meta.url)).`,
  );
}

function importModule(path: string): Promise<Record<string, unknown>> {
  // Left to itself, jiti may cache compiled code in the temporary folder, where other users can replace it.
  const modules = foldersUpFrom(dirname(path))
    .map((folder) => join(folder, 'node_modules'))
    .find((folder) => existsSync(folder));
  const jiti = createJiti(path, { fsCache: modules ? join(modules, '.cache', 'jiti') : false });
  return jiti.import(path);
}
