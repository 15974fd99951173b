import { realpathSync } from 'node:fs';
import { dirname, isAbsolute, posix, relative, resolve, sep } from 'node:path';
import { parseDataFile } from '../files/data-file.ts';
import { isApiDescription } from '../files/tool-file.ts';
import { isObject, type Json, type JsonObject, pointerSteps, pointerTo, put, valueAt } from '../schema/json.ts';
import { clip } from '../schema/rule-text.ts';

const MAX_REFERENCES_IN_A_ROW = 64;
const MAX_PARTS = 1000;

/** Why one operation can't be a tool. The other operations are not affected. */
export class OperationError extends Error {}

export const objectOr = (value: Json | undefined): JsonObject => (isObject(value) ? value : {});
export const listOr = (value: Json | undefined): Json[] => (Array.isArray(value) ? value : []);
export const textOr = (value: Json | undefined): string => (typeof value === 'string' ? value.trim() : '');

/** A Swagger 2.0 or OpenAPI 3 document, and the files that it refers to. It is never changed, and nothing is fetched. */
export class ApiDocument {
  readonly root: JsonObject;
  readonly isSwagger: boolean;
  /** Before 3.1, the keywords beside a `$ref` have no effect. */
  readonly ignoresRefSiblings: boolean;
  readonly #file: string | undefined;
  readonly #targets = new Map<string, Json>();
  readonly #files = new Map<string, Json | OperationError>();
  readonly #anchors = new Map<Json, Map<Json | undefined, Json>>();
  #components: Map<Json, string> | undefined;

  constructor(root: unknown, file?: string) {
    const what = file ?? 'The document';
    if (!isApiDescription(root)) {
      throw new TypeError(`${what} is not an API description: it has no "openapi" or "swagger" version at its top.`);
    }
    const version = String(root.openapi ?? root.swagger);
    if (!/^(2(\.0)?$|3(\.[0-2](\D|$)|$))/.test(version)) {
      throw new TypeError(`${what} has version ${clip(version, 20)}. Convert it to Swagger 2.0 or OpenAPI 3.0 to 3.2.`);
    }
    this.root = root;
    this.isSwagger = version.startsWith('2');
    this.ignoresRefSiblings = !/^3\.[12]/.test(version);
    this.#file = file && resolve(file);
  }

  /** Where the named schemas are, as the start of a reference. */
  get schemasPointer(): string {
    return this.isSwagger ? '#/definitions' : '#/components/schemas';
  }

  get schemas(): JsonObject {
    return objectOr(valueAt(this.root, pointerSteps(this.schemasPointer)));
  }

  /** The reference to each named schema, by the schema itself. */
  get components(): ReadonlyMap<Json, string> {
    this.#components ??= new Map(
      Object.entries(this.schemas)
        .filter(([, schema]) => isObject(schema))
        .map(([name, schema]) => [schema, pointerTo(this.schemasPointer, name)]),
    );
    return this.#components;
  }

  /** What a reference points at. */
  resolve(reference: string): Json {
    let target = this.#targets.get(reference);
    if (target === undefined) {
      const [address, fragment] = splitReference(reference);
      const root = address ? this.#sideFile(address, reference) : this.root;
      target =
        fragment && !fragment.startsWith('/')
          ? this.#anchorsIn(root).get(fragment)
          : valueAt(root, pointerSteps(fragment));
      if (!isObject(target) && typeof target !== 'boolean') throw referenceError(reference, 'points at nothing usable');
      this.#targets.set(reference, target);
    }
    return target;
  }

  /** A path item, parameter, body or response, with its `$ref` followed. Fields beside the `$ref` win. */
  follow(value: Json | undefined): JsonObject {
    let object = objectOr(value);
    for (let count = 0; typeof object.$ref === 'string'; count++) {
      const { $ref, ...siblings } = object;
      if (count > MAX_REFERENCES_IN_A_ROW) throw referenceError($ref, 'leads back to itself');
      const target = objectOr(this.resolve($ref));
      object = Object.keys(siblings).length ? { ...target, ...siblings } : target;
    }
    return object;
  }

  /** The schema, and all that hold together with it through `$ref` and `allOf`, outermost first. */
  flatten(schema: Json | undefined): JsonObject[] {
    if (!isObject(schema)) return [];
    if (schema.$ref === undefined && schema.allOf === undefined) return [schema];
    const parts = new Set([schema]);
    for (const { $ref, allOf } of parts) {
      for (const part of [typeof $ref === 'string' && this.resolve($ref), ...listOr(allOf)]) {
        if (isObject(part)) parts.add(part);
      }
      if (parts.size > MAX_PARTS) throw new OperationError(`A schema combines over ${MAX_PARTS} others through allOf.`);
    }
    return [...parts];
  }

  #anchorsIn(root: Json): Map<Json | undefined, Json> {
    const anchors =
      this.#anchors.get(root) ?? new Map(Array.from(objectsIn(root), (object) => [object.$anchor, object]));
    this.#anchors.set(root, anchors);
    return anchors;
  }

  #sideFile(address: string, reference: string): Json {
    let content = this.#files.get(address);
    if (content === undefined) {
      try {
        content = this.#readSideFile(address);
      } catch (error) {
        content = referenceError(reference, `can't be followed. ${(error as Error).message.replace(/\.$/, '')}`);
      }
      this.#files.set(address, content);
    }
    if (content instanceof OperationError) throw content;
    return content;
  }

  /** A stranger's document must not be able to read other files of this machine into a model's prompt. */
  #readSideFile(address: string): Json {
    if (isRemote(address)) throw new Error('Nothing remote is fetched. Save its target beside the document.');
    if (!this.#file) throw new Error("Give the document's path, so that the files beside it can be read.");
    const folder = dirname(this.#file);
    const path = resolve(folder, address);
    if (path === this.#file) return this.root;
    const isAllowed = (name: string) =>
      !isAbsolute(name) && /\.(jsonc?|ya?ml)$/i.test(name) && !name.split(sep).some((step) => step.startsWith('.'));
    if (!isAllowed(relative(folder, path)) || !isAllowed(relative(realpathSync(folder), realpathSync(path)))) {
      throw new Error("Only JSON and YAML files that are in or below the document's folder, and not hidden, are read.");
    }
    const { value } = parseDataFile(path);
    rebaseReferences(value, address);
    return value;
  }
}

function referenceError(reference: string, problem: string): OperationError {
  return new OperationError(`The reference "${clip(reference, 200)}" ${problem}.`);
}

const isRemote = (address: string) => /^([a-z][a-z\d+.-]*:|[/\\]{2})/i.test(address);

function splitReference(reference: string): [address: string, fragment: string] {
  const [address = '', ...rest] = reference.split('#');
  const decode = (text: string) => {
    try {
      return decodeURIComponent(text);
    } catch {
      return text;
    }
  };
  return [address && !isRemote(address) ? posix.normalize(decode(address)) : address, decode(rest.join('#'))];
}

function* objectsIn(root: Json): Generator<JsonObject> {
  const values = new Set([root]);
  for (const value of values) {
    if (isObject(value)) yield value;
    for (const part of Object.values(value ?? {})) if (typeof part === 'object') values.add(part);
  }
}

/** Makes each reference in a side file relative to the main document, so that it means the same wherever it is read. */
function rebaseReferences(root: Json, file: string): void {
  const rebase = (reference: string) => {
    if (reference.startsWith('#')) return encodeURI(file) + reference;
    return isRemote(reference) || reference.startsWith('/')
      ? reference
      : `${encodeURI(posix.dirname(file))}/${reference}`;
  };
  for (const object of objectsIn(root)) {
    if (typeof object.$ref === 'string') object.$ref = rebase(object.$ref);
    const mapping = objectOr(objectOr(object.discriminator).mapping);
    for (const [tag, target] of Object.entries(mapping)) {
      if (typeof target === 'string' && isReference(target)) put(mapping, tag, rebase(target));
    }
  }
}

/** A discriminator's mapping holds references, or the bare names of schemas. */
export const isReference = (target: string) => /[#/]|\.(jsonc?|ya?ml)$/i.test(target);
