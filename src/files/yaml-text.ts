import { createRequire } from 'node:module';
import type * as Yaml from 'js-yaml';
import { isObject, type Json, type JsonObject, put } from '../schema/json.ts';
import { type Locator, MAX_DEPTH, type ParsedText, type Place, type ThrowAt, TOO_DEEP } from './syntax.ts';

/** Aliases can make a short text stand for an enormous value. Growth is counted in characters. */
const MAX_ALIAS_GROWTH = 16 * 1024 * 1024;
const GROWTH_OF_A_VALUE = 16;

const QUOTE_IT = 'Put text that starts with "!" in quotes.';

/** Loaded on first use, so that programs that read only JSON don't pay for it. */
let yaml: typeof Yaml;

type NodeEvent = Yaml.ScalarEvent | Yaml.SequenceEvent | Yaml.MappingEvent | Yaml.AliasEvent;

/** Parses one YAML document into plain JSON. */
export function parseYamlText(text: string, throwAt: ThrowAt): ParsedText {
  yaml ??= createRequire(import.meta.url)('js-yaml');
  // The events take several times the memory of the value, so they are not kept for the positions.
  return {
    value: new EventReader(text, throwAt).document(),
    locator: () => new EventReader(text, throwAt),
  };
}

/**
 * Builds a value from the parser's events. The library's own builder would turn the key `007` into "7", and give
 * every use of an alias the same object.
 */
class EventReader implements Locator {
  readonly #text: string;
  readonly #throwAt: ThrowAt;
  readonly #events: Yaml.Event[];
  /** An anchor has no value while its own node is being read. */
  readonly #anchors = new Map<string, Json | undefined>();
  /** The first event only opens the document. */
  #next = 1;
  #growth = 0;

  constructor(text: string, throwAt: ThrowAt) {
    this.#text = text;
    this.#throwAt = throwAt;
    try {
      this.#events = yaml.parseEvents(text, { maxDepth: MAX_DEPTH + 2 });
    } catch (error) {
      if (!(error instanceof yaml.YAMLException)) throw error;
      throwAt(describeSyntaxError(error.reason), error.mark?.position ?? 0);
    }
  }

  document(): Json {
    if (!this.#events.length) return null;
    const value = this.#value(1);
    const second = this.#events[this.#next + 2] as NodeEvent | undefined;
    if (second) {
      const start = offsetOf(second) || this.#text.length;
      this.#throwAt(
        'A second document starts here. Put everything in one.',
        Math.max(this.#text.lastIndexOf('---', start), 0),
      );
    }
    return value;
  }

  get root(): Place {
    const event = this.#events[1] as NodeEvent | undefined;
    return { offset: event ? offsetOf(event) : 0, cursor: 1 };
  }

  membersOf({ cursor }: Place): Map<string, Place> {
    const members = new Map<string, Place>();
    const opens = (event?: Yaml.Event) =>
      event?.type === yaml.EVENT_ID.MAPPING || event?.type === yaml.EVENT_ID.SEQUENCE;
    this.#next = cursor;
    const parent = this.#take();
    while (opens(parent) && !this.#closes()) {
      const offset = offsetOf(this.#events[this.#next] as NodeEvent);
      const key = parent.type === yaml.EVENT_ID.MAPPING ? this.#key(this.#take()) : String(members.size);
      members.set(key, { offset, cursor: this.#next });
      for (let depth = Number(opens(this.#take())); depth > 0; )
        depth += this.#closes() ? -1 : Number(opens(this.#take()));
    }
    return members;
  }

  #take(): NodeEvent {
    return this.#events[this.#next++] as NodeEvent;
  }

  /** Steps past the end of a list or mapping, if that is next. */
  #closes(): boolean {
    const closes = this.#events[this.#next]?.type === yaml.EVENT_ID.POP;
    if (closes) this.#next++;
    return closes;
  }

  #value(depth: number): Json {
    const event = this.#take();
    if (event.type === yaml.EVENT_ID.ALIAS) return this.#alias(event, depth);
    const anchor = this.#anchorOf(event);
    if (anchor) this.#anchors.set(anchor, undefined);
    const value = event.type === yaml.EVENT_ID.SCALAR ? this.#scalar(event) : this.#collection(event, depth);
    if (anchor) this.#anchors.set(anchor, value);
    return value;
  }

  #scalar(event: Yaml.ScalarEvent): Json {
    const text = yaml.getScalarValue(this.#text, event);
    const tag = this.#tagOf(event);
    if ((tag === '!' || !tag) && event.style !== yaml.SCALAR_STYLE.PLAIN) return text;
    // To YAML, the "!" of `! args.urgent` is a tag that says nothing. To drop it would turn the condition around.
    if (tag === '!') this.#throwAt(`A "!" here is a tag, and no part of the text. ${QUOTE_IT}`, event.tagStart);
    if (!tag) return yaml.CORE_SCHEMA.resolveImplicitScalarTag(text).value as Json;
    const name = tag.replace(/^!!/, 'tag:yaml.org,2002:');
    const type = yaml.CORE_SCHEMA.lookupScalarTag(name);
    const value = type ? type.resolve(text, true, name) : yaml.NOT_RESOLVED;
    return value === yaml.NOT_RESOLVED
      ? this.#throwAt(`Unresolved tag: ${tag}. ${QUOTE_IT}`, event.tagStart)
      : (value as Json);
  }

  #collection(event: Yaml.SequenceEvent | Yaml.MappingEvent, depth: number): Json {
    if (depth > MAX_DEPTH) this.#throwAt(TOO_DEEP, event.start);
    const tag = this.#tagOf(event);
    if (!['', '!', '!!seq', '!!map'].includes(tag)) this.#throwAt(`Unresolved tag: ${tag}.`, event.tagStart);
    if (event.type === yaml.EVENT_ID.MAPPING) return this.#mapping(depth);
    const list: Json[] = [];
    while (!this.#closes()) list.push(this.#value(depth + 1));
    return list;
  }

  #mapping(depth: number): JsonObject {
    const object: JsonObject = {};
    /** A key that came through `<<` may be given again, and the mapping's own value wins. */
    let merged: Set<string> | undefined;
    while (!this.#closes()) {
      const event = this.#take();
      const key = this.#key(event);
      const value = this.#value(depth + 1);
      if (key !== '<<' || (event as Yaml.ScalarEvent).style !== yaml.SCALAR_STYLE.PLAIN) {
        if (Object.hasOwn(object, key) && !merged?.delete(key)) {
          this.#throwAt('This key is repeated. Keep one.', offsetOf(event));
        }
        put(object, key, value);
        continue;
      }
      merged ??= new Set();
      for (const source of Array.isArray(value) ? value : [value]) {
        if (!isObject(source)) this.#throwAt('<< takes a mapping, or a list of mappings.', offsetOf(event));
        for (const name of Object.keys(source).filter((each) => !Object.hasOwn(object, each))) {
          put(object, name, source[name] as Json);
          merged.add(name);
        }
      }
    }
    return object;
  }

  #key(event: NodeEvent): string {
    if (event.type !== yaml.EVENT_ID.SCALAR) {
      this.#throwAt('A key must be text. Put text that starts with {, [ or * in quotes.', offsetOf(event));
    }
    const key = yaml.getScalarValue(this.#text, event);
    if (event.anchorStart >= 0) this.#anchors.set(this.#anchorOf(event), key);
    return key;
  }

  #alias(event: Yaml.AliasEvent, depth: number): Json {
    const name = this.#anchorOf(event);
    const offset = offsetOf(event);
    if (!this.#anchors.has(name)) this.#throwAt(`The alias *${name} has no anchor &${name} before it.`, offset);
    const copy = (value: Json | undefined, level: number): Json => {
      this.#growth += GROWTH_OF_A_VALUE + (typeof value === 'string' ? value.length : 0);
      if (this.#growth > MAX_ALIAS_GROWTH) this.#throwAt('The aliases in this file expand to too much data.', offset);
      if (value === undefined) this.#throwAt('This alias refers to the value that holds it.', offset);
      if (typeof value !== 'object' || value === null) return value;
      if (level > MAX_DEPTH) this.#throwAt(TOO_DEEP, offset);
      if (Array.isArray(value)) return value.map((item) => copy(item, level + 1));
      const object: JsonObject = {};
      for (const key of Object.keys(value)) put(object, key, copy(value[key], level + 1));
      return object;
    };
    return copy(this.#anchors.get(name), depth);
  }

  #anchorOf({ anchorStart, anchorEnd }: NodeEvent): string {
    return anchorStart < 0 ? '' : this.#text.slice(anchorStart, anchorEnd);
  }

  #tagOf({ tagStart, tagEnd }: Exclude<NodeEvent, Yaml.AliasEvent>): string {
    return tagStart < 0 ? '' : this.#text.slice(tagStart, tagEnd);
  }
}

/** Where a node starts. The parser's offsets leave out an opening quote, and the `*` of an alias. */
function offsetOf(event: NodeEvent): number {
  if (event.type === yaml.EVENT_ID.ALIAS) return event.anchorStart - 1;
  if (event.type !== yaml.EVENT_ID.SCALAR) return event.start;
  const isQuoted = event.style === yaml.SCALAR_STYLE.SINGLE_QUOTED || event.style === yaml.SCALAR_STYLE.DOUBLE_QUOTED;
  return Math.max(event.valueStart - Number(isQuoted), 0);
}

function describeSyntaxError(reason: string): string {
  if (reason.includes('maxDepth')) return TOO_DEEP;
  const sentence = `${reason.charAt(0).toUpperCase()}${reason.slice(1)}.`;
  // The parser gives these two reasons for mistakes that they don't describe.
  if (reason.includes('indentation of a mapping')) return `${sentence} Put text that holds ": " in quotes.`;
  if (/\btag\b/i.test(reason)) return `${sentence} ${QUOTE_IT}`;
  if (!reason.includes('end of the stream')) return sentence;
  return 'This is not YAML. Look here and just above for a code fence, or a colon with no plain space after it.';
}
