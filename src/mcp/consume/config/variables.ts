import { homedir } from 'node:os';
import { basename, dirname, resolve, sep } from 'node:path';
import * as util from 'node:util';
import { readText } from '../../../files/data-file.ts';
import { isObject, type Json, own } from '../../../schema/json.ts';

/** `${NAME}`, `${KIND:NAME}` or `${/}`, each with an optional `:-fallback`; or `{env:NAME}`, as opencode writes it. */
const VARIABLE = /(?:\$\{|\{(?=env:))(?:([a-z]\w*):(?![-+=?\d]))?([\w./~-]+?)(?::-([^}]*))?\}/gi;

/** The entry of a server in `file`, with its variables filled in and its `envFile` read. Throws for one with no value. */
export function withVariables(entry: Json, file: string): Json {
  const filled = fillIn(entry, file);
  if (!isObject(filled) || typeof filled.envFile !== 'string' || filled.command === undefined) return filled;
  const { envFile, env, ...rest } = filled;
  const fromFile = util.parseEnv(readText(resolve(projectFolderOf(file), envFile as string)));
  return { ...rest, env: { ...fromFile, ...(isObject(env) && env) } } as Json;
}

function fillIn(value: Json, file: string): Json {
  if (Array.isArray(value)) return value.map((item) => fillIn(item, file));
  if (isObject(value)) return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, fillIn(item, file)]));
  if (typeof value !== 'string') return value;
  return value.replace(VARIABLE, (written, kind: string | undefined, name: string, fallback?: string) => {
    // Anything else in braces is for a shell that the entry starts.
    if (kind === undefined && !/^(\w+|\/)$/.test(name)) return written;
    if (kind !== undefined && kind !== 'env' && kind !== 'input') {
      throw new Error(`${file} uses ${written}, which only its editor can fill in. Use an environment variable.`);
    }
    const variable = kind === 'input' ? name.replace(/\W/g, '_').toUpperCase() : name;
    const set = own(process.env, variable);
    const found = set || (fallback ?? set ?? (kind === undefined ? editorVariable(name, file) : undefined));
    if (found !== undefined) return found;
    throw new Error(
      kind === 'input'
        ? `${file} uses ${written}, which an editor asks its user for. Set the environment variable ${variable}.`
        : `${file} uses the environment variable ${name}, which is not set.`,
    );
  });
}

function editorVariable(name: string, file: string): string | undefined {
  const project = projectFolderOf(file);
  // A file in ~/.cursor serves every project. Its servers must not be given the whole home folder in place of one.
  const workspace = project === homedir() ? undefined : project;
  const variables = {
    workspaceFolder: workspace,
    workspaceRoot: workspace,
    workspaceFolderBasename: workspace && basename(workspace),
    userHome: homedir(),
    cwd: process.cwd(),
    pathSeparator: sep,
    '/': sep,
  };
  return own(variables, name);
}

/** The folder that holds the file, or that holds its `.vscode`, `.cursor` or the like. */
function projectFolderOf(file: string): string {
  const folder = dirname(resolve(file));
  return basename(folder).startsWith('.') ? dirname(folder) : folder;
}
