import { matchesGlob } from '../gate/policy/tool-patterns.ts';
import { isObject, type Json, type JsonObject, type Path } from '../schema/json.ts';
import { nearest } from '../schema/nearest.ts';
import { sha256 } from '../tool/sha256.ts';
import type { SetAside } from '../tool/tool.ts';
import { type ApiDocument, listOr, OperationError, objectOr, textOr } from './document.ts';

const METHODS = new Set(['get', 'head', 'post', 'put', 'patch', 'delete', 'options', 'trace', 'query']);
/** The longest name that every model API takes. */
const MAX_NAME_LENGTH = 64;

/** What a filter knows of an operation. */
export interface OperationInfo {
  /** The name of its tool. */
  name: string;
  operationId: string | undefined;
  /** In capitals. */
  method: string;
  /** As the document has it, such as `/pets/{id}`. */
  path: string;
  tags: string[];
}

/** Names, `operationId`s or globs, or a function. */
export type OperationFilter = string | readonly string[] | ((operation: OperationInfo) => boolean);

export interface Operation {
  info: OperationInfo;
  /** Where it is written in the document. */
  place: Path;
  fields: JsonObject;
  pathItem: JsonObject;
}

export const isBodiless = (method: string) => method === 'GET' || method === 'HEAD';

/** Every operation, in the document's order, and the paths that can't be read. Webhooks and callbacks are left out. */
export function listOperations(
  document: ApiDocument,
  prefix: string,
): { operations: Operation[]; setAside: SetAside[] } {
  const operations: Operation[] = [];
  const setAside: SetAside[] = [];
  const paths = objectOr(document.root.paths);
  for (const path of Object.keys(paths)) {
    if (path.startsWith('x-')) continue;
    try {
      const pathItem = document.follow(paths[path]);
      const add = (method: string, fields: Json | undefined, ...steps: string[]) => {
        if (!isObject(fields)) return;
        const operationId = textOr(fields.operationId) || undefined;
        const tags = listOr(fields.tags).filter((tag) => typeof tag === 'string');
        const info = { name: '', operationId, method: method.toUpperCase(), path, tags };
        operations.push({ info, place: ['paths', path, ...steps, method], fields, pathItem });
      };
      for (const key of Object.keys(pathItem)) if (METHODS.has(key)) add(key, pathItem[key]);
      for (const [method, fields] of Object.entries(objectOr(pathItem.additionalOperations))) {
        if (!METHODS.has(method.toLowerCase())) add(method, fields, 'additionalOperations');
      }
    } catch (error) {
      if (!(error instanceof OperationError)) throw error;
      setAside.push({ name: path, reason: error.message });
    }
  }
  assignNames(
    operations.map(({ info }) => info),
    prefix,
  );
  return { operations, setAside };
}

/**
 * Rules refer to tools by name, so a name must not move to another operation when the document is reordered or
 * filtered. Operations that want the same name therefore all get a suffix, made from their own method and path.
 */
function assignNames(operations: readonly OperationInfo[], prefix: string): void {
  const counts = new Map<string, number>();
  for (const operation of operations) {
    operation.name = wantedName(operation, prefix);
    counts.set(operation.name, (counts.get(operation.name) ?? 0) + 1);
  }
  for (const operation of operations) {
    const { name, method, path } = operation;
    if (counts.get(name) === 1 && name.length <= MAX_NAME_LENGTH) continue;
    const suffix = `_${sha256(`${method} ${path}`).slice(0, 8)}`;
    const room = MAX_NAME_LENGTH - suffix.length;
    // The start of a long name says which API it is, and the end what it does.
    const short = name.length > room ? `${name.slice(0, room - 31)}_${name.slice(-30)}` : name;
    operation.name = short + suffix;
  }
}

function wantedName({ operationId = '', method, path }: OperationInfo, prefix: string): string {
  const name =
    prefix + (toIdentifier(operationId) || toIdentifier(`${method.toLowerCase()} ${path.replaceAll('{', ' by ')}`));
  return /^[a-z_]/i.test(name) ? name : `_${name}`;
}

export function toIdentifier(text: string): string {
  const unaccented = /[^ -~]/.test(text) ? text.normalize('NFKD').replace(/\p{M}/gu, '') : text;
  return unaccented.match(/[\w-]+/g)?.join('_') ?? '';
}

/** Turns a filter into a test. A name that matches nothing is a mistake, and throws. */
export function readFilter(
  filter: OperationFilter,
  option: string,
  operations: readonly Operation[],
): (operation: OperationInfo) => boolean {
  if (typeof filter === 'function') {
    return (operation) => {
      const verdict: unknown = filter({ ...operation });
      // A promise is truthy, and would mark every write as a read.
      if (typeof verdict === 'boolean') return verdict;
      throw new TypeError(`\`${option}\` must return true or false, and did not for ${operation.name}.`);
    };
  }
  const globs = typeof filter === 'string' ? [filter] : filter;
  if (!Array.isArray(globs) || globs.some((glob) => typeof glob !== 'string')) {
    throw new TypeError(`\`${option}\` must be a name, a glob such as 'issues_*', a list of them, or a function.`);
  }
  const matches = (glob: string, { name, operationId }: OperationInfo) =>
    matchesGlob(glob, name) || (operationId !== undefined && matchesGlob(glob, operationId));
  for (const glob of globs) {
    if (operations.some(({ info }) => matches(glob, info))) continue;
    const names = operations.map(({ info }) => info.name);
    const [near] = nearest(glob, names, 1);
    const advice = near ? `Did you mean "${near}"?` : 'Correct the name, or remove it.';
    throw new TypeError(`"${glob}" in \`${option}\` matches no operation. ${advice}`);
  }
  return (operation) => globs.some((glob) => matches(glob, operation));
}
