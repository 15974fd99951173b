import { createRequire } from 'node:module';
import type * as Yaml from 'yaml';
import { isObject, type Json, type JsonObject, put } from '../schema/json.ts';
import { MAX_DEPTH, type ParsedText, type PositionTree, positionTree, type ThrowAt, TOO_DEEP } from './syntax.ts';

/** Aliases can make a short text stand for an enormous value. */
const MAX_ALIAS_GROWTH = 16 * 1024 * 1024;

const PROBLEMS: Partial<Record<Yaml.ErrorCode, string>> = {
  DUPLICATE_KEY: 'This key is repeated. Keep one.',
  MULTIPLE_DOCS: 'A second document starts here. Put everything in one.',
  RESOURCE_EXHAUSTION: TOO_DEEP,
};

/** Parses one YAML document into plain JSON. */
export function parseYamlText(text: string, throwAt: ThrowAt): ParsedText {
  // Loaded here, so that programs that read only JSON don't pay for it.
  const yaml: typeof Yaml = createRequire(import.meta.url)('yaml');
  // YAML counts a lone CR as a line break, and the library doesn't.
  const document = yaml.parseDocument(text.replace(/\r(?!\n)/g, '\n'), {
    schema: 'core',
    merge: true,
    stringKeys: true,
    resolveKnownTags: false,
    prettyErrors: false,
  });
  const [fault] = [...document.errors, ...document.warnings];
  if (fault) throwAt(PROBLEMS[fault.code] ?? `${fault.message}.`, fault.pos[0]);

  const positions = (node: unknown, start: unknown = node): PositionTree =>
    positionTree(yaml.isNode(start) ? (start.range?.[0] ?? 0) : 0, () => {
      if (yaml.isSeq(node)) return node.items.map((item, index) => [String(index), positions(item)]);
      return yaml.isMap(node) ? node.items.map(({ key, value }) => [String(key), positions(value, key)]) : [];
    });
  return { value: expand(document, text.length, throwAt), positions: () => positions(document.contents) };
}

/** The document's value, with a copy in the place of each alias. */
function expand(document: Yaml.Document, textLength: number, throwAt: ThrowAt): Json {
  let room = textLength + MAX_ALIAS_GROWTH;
  const copy = (value: Json, depth: number): Json => {
    room -= typeof value === 'string' ? value.length : 1;
    if (room < 0) throwAt('The aliases in this file expand to too much data.', 0);
    if (typeof value !== 'object' || value === null) return value;
    if (depth > MAX_DEPTH) throwAt(`${TOO_DEEP} Does an alias refer to the value that holds it?`, 0);
    if (!isObject(value)) return value.map((item) => copy(item, depth + 1));
    const object: JsonObject = {};
    for (const [key, member] of Object.entries(value)) put(object, key, copy(member, depth + 1));
    return object;
  };
  return copy(resolve(document, throwAt), 1);
}

function resolve(document: Yaml.Document, throwAt: ThrowAt): Json {
  try {
    // The default of 100 would refuse a long list of tools that share one anchor.
    return document.toJS({ maxAliasCount: 10_000 });
  } catch (error) {
    return throwAt(`${(error as Error).message}.`, 0);
  }
}
