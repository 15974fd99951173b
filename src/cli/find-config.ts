import { existsSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';

export const CONFIG_NAMES = ['toolcrib.config.ts', 'toolcrib.config.js', 'toolcrib.config.mjs'] as const;

export function isModule(path: string): boolean {
  return /\.[cm]?[jt]s$/i.test(path);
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

export function foldersUpFrom(folder: string): string[] {
  const parent = dirname(folder);
  return parent === folder ? [folder] : [folder, ...foldersUpFrom(parent)];
}
