import { asText } from '../api/fields.ts';
import type { ToolChoice } from '../api/request.ts';
import { declarationsOf } from '../api/wire-tools.ts';
import type { Api } from '../dialect/entry.ts';
import { equal, type JsonObject } from '../schema/json.ts';
import type { ToolDefinition } from '../tool/tool.ts';
import { cached, compileOnce } from '../toolbox/compile-cache.ts';
import { type Compiled, compileTools } from '../toolbox/compile-tools.ts';
import type { Model } from './model.ts';

/** The tool list that a conversation is bound to. */
export interface Pinned {
  tools: JsonObject[];
  plan: Compiled<Api>['plan'];
}

/** How many strict tools of a list each model has been found to accept. */
const strictLimits = new WeakMap<readonly ToolDefinition[], Map<string, number>>();

/** `additionalProperties: true` changes nothing that a tool takes, and a saved list may lack it where we now write it. */
const meaningOf = (tool: JsonObject = {}): JsonObject =>
  JSON.parse(
    JSON.stringify(tool, (key, value) => (key === 'additionalProperties' && value === true ? undefined : value)),
  );

/** The tools of one conversation. Once pinned, the model is sent the same ones even if the toolbox changes. */
export class ToolList {
  readonly #model: Model;
  readonly #prefer: string[] | undefined;
  #definitions: readonly ToolDefinition[];
  #pinned: Pinned | undefined;
  /** Reads the model's calls. */
  compiled!: Compiled<Api>;
  /** What the model is sent. */
  tools!: JsonObject[];
  /** Wire names that the model is sent, but whose tools have gone or changed. */
  stale!: ReadonlySet<string>;

  constructor(
    model: Model,
    definitions: readonly ToolDefinition[],
    options: { pinned?: Pinned; prefer?: string[] } = {},
  ) {
    this.#model = model;
    this.#definitions = definitions;
    this.#pinned = options.pinned;
    this.#prefer = options.prefer;
    this.#compile();
  }

  /** Compiles again if the toolbox's list has changed. */
  update(definitions: readonly ToolDefinition[]): void {
    if (definitions === this.#definitions) return;
    this.#definitions = definitions;
    this.#compile();
  }

  pin(): Pinned {
    this.#pinned ??= { tools: this.tools, plan: this.compiled.plan };
    return this.#pinned;
  }

  /** Halves the number of strict tools, for this model from now on. Gives false if that can't be done. */
  loosen(): boolean {
    const strict = this.compiled.entries.filter((entry) => entry.strict).length;
    const limits = cached(strictLimits, this.#definitions, () => new Map());
    if (strict === 0) return false;
    limits.set(this.#modelName, strict >> 1);
    if (this.#pinned) return false;
    this.#compile();
    return this.compiled.entries.filter((entry) => entry.strict).length < strict;
  }

  wireChoice(choice: ToolChoice): ToolChoice {
    if (choice === 'auto' || choice === 'none' || choice === 'required') return choice;
    const name = this.compiled.wireNameOf(choice.name);
    if (name) return { name };
    throw new TypeError(
      `toolChoice is ${JSON.stringify(choice)}. Use 'auto', 'none', 'required', or { name } with a tool that this caller has.`,
    );
  }

  get #modelName(): string {
    return `${this.#model.api}:${this.#model.id}`;
  }

  #compile(): void {
    const { api, dialect } = this.#model;
    const maxStrict = strictLimits.get(this.#definitions)?.get(this.#modelName) ?? this.#model.maxStrict;
    const pinned = this.#pinned;
    this.compiled = compileOnce(this.#definitions, api, { dialect, maxStrict, prefer: this.#prefer });
    this.tools = this.compiled.tools as JsonObject[];
    this.stale = new Set();
    if (!pinned || (equal(pinned.tools, this.tools) && equal(pinned.plan, this.compiled.plan))) return;

    this.compiled = compileTools(this.#definitions, api, { dialect, plan: pinned.plan });
    this.tools = pinned.tools;
    const current = new Map(declarationsOf(this.compiled.tools as JsonObject[]).map((tool) => [tool.name, tool]));
    const changed = declarationsOf(pinned.tools).filter(
      (tool) => !equal(meaningOf(tool), meaningOf(current.get(tool.name))),
    );
    this.stale = new Set(changed.map((tool) => asText(tool.name)));
  }
}
