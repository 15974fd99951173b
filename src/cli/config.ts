import { existsSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { createJiti } from 'jiti';
import { isObject } from '../schema/json.ts';
import type { Caller, Context } from '../tool/tool.ts';
import { isToolbox, type Toolbox } from '../toolbox/types.ts';
import { messageOf } from './session.ts';

export const CONFIG_NAMES = ['toolcrib.config.ts', 'toolcrib.config.js', 'toolcrib.config.mjs'] as const;

/** What a config module exports. */
export interface Config {
  path: string;
  toolbox: Toolbox;
  /** Who calls from the command line, unless `--caller` says otherwise. */
  caller: Caller;
  /** What handlers and rules get as `context`. */
  context: Context;
}

/** The config in this folder or the nearest above it. A config is code, so the search never leaves the package. */
export function findConfig(): string {
  const folders = foldersUpFrom(process.cwd());
  const packageRoot = folders.findIndex((folder) => existsSync(join(folder, 'package.json')));
  const found = folders
    .slice(0, Math.max(packageRoot, 0) + 1)
    .flatMap((folder) => CONFIG_NAMES.map((name) => join(folder, name)))
    .find((path) => existsSync(path));
  if (!found) throw new Error('Found no toolcrib.config.ts. Run "toolcrib init", or name a config with --config.');
  return relative(process.cwd(), found);
}

/** Runs a config module. */
export async function loadConfig(path: string): Promise<Config> {
  if (!existsSync(path)) throw new Error(`Can't read ${path}. There is no such file.`);
  const exported = await importModule(resolve(path)).catch((cause: unknown) => {
    throw new Error(`Can't load ${path}: ${messageOf(cause).trim()}`, { cause });
  });
  const { default: toolbox, caller = { id: 'cli' }, context } = exported;
  if (!isToolbox(toolbox)) {
    throw new Error(`${path} must default-export a toolbox: export default createToolbox({ tools }).`);
  }
  if (!isCaller(caller)) throw new Error(`The caller that ${path} exports needs an id: { id: 'user-7' }.`);
  return { path, toolbox, caller, context };
}

export function isCaller(value: unknown): value is Caller {
  return isObject(value) && typeof value.id === 'string' && value.id !== '';
}

function importModule(path: string): Promise<Record<string, unknown>> {
  // Left to itself, jiti may cache compiled code in the temporary folder, where other users can replace it.
  const modules = foldersUpFrom(dirname(path))
    .map((folder) => join(folder, 'node_modules'))
    .find((folder) => existsSync(folder));
  const jiti = createJiti(path, { fsCache: modules ? join(modules, '.cache', 'jiti') : false });
  return jiti.import(path);
}

function foldersUpFrom(folder: string): string[] {
  const parent = dirname(folder);
  return parent === folder ? [folder] : [folder, ...foldersUpFrom(parent)];
}
