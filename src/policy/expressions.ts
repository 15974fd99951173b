// The expressions of one policy: each is compiled as the file is read, and checked once the tools are known.
import { matchesGlob, patternsOf } from '../gate/policy/tool-patterns.ts';
import type { ToolCatalog, ToolPattern } from '../gate/policy/types.ts';
import { type Path, valueAt } from '../schema/json.ts';
import { nearest } from '../schema/nearest.ts';
import { outputSchemaOf, schemaOf } from '../tool/schemas.ts';
import type { Tool } from '../tool/tool.ts';
import { checkTypes, type Setting } from './expression/check-types.ts';
import { compileExpression, type Input, type PolicyFunctions } from './expression/compile.ts';
import { parseExpression } from './expression/parse.ts';
import { callsAny, ExpressionError, type Node } from './expression/tree.ts';
import {
  ANY,
  either,
  type Field,
  fieldOf,
  lenient,
  listOf,
  type Type,
  typeOfShape,
  typeWith,
} from './expression/types.ts';
import type { Source } from './source.ts';

/** What an expression is for. */
export interface Purpose {
  tools: ToolPattern;
  /** The variables that it may read. */
  names: readonly string[];
  /** What it must give, for a tool with these arguments. `undefined` if it is not asked about that tool. */
  gives(args: Type): Type | undefined;
}

export type Expression = ((input: Input) => never) & { tree: Node };

const TOOL_NAME: Type = { kinds: ['string'], role: 'tool name' };
const PERSON: Type = { kinds: ['map'], field: (key) => ({ type: key === 'id' ? typeWith('string') : ANY }) };
const PAST_FIELDS = new Map([
  ['tool', { type: TOOL_NAME }],
  ['args', { type: typeWith('map') }],
  ['result', { type: ANY }],
]);
const PAST_CALLS = listOf({
  kinds: ['map'],
  role: 'past call',
  keys: [...PAST_FIELDS.keys()],
  field: (key) => PAST_FIELDS.get(key),
});

const ORIGIN_FIELDS = new Map<string, Field>([
  ...['path', 'value', 'from'].map((key) => [key, { type: typeWith('string') }] as const),
  ['traced', { type: typeWith('bool') }],
  ['kind', { type: typeWith('string'), optional: true }],
  ['tool', { type: TOOL_NAME, optional: true }],
  ['step', { type: typeWith('number'), optional: true }],
]);
const ORIGINS = listOf({ kinds: ['map'], keys: [...ORIGIN_FIELDS.keys()], field: (key) => ORIGIN_FIELDS.get(key) });

/** The types of the variables, but for `args`. */
const VARIABLES: [string, Type][] = [
  ['tool', { ...TOOL_NAME }],
  ['caller', PERSON],
  ['by', PERSON],
  ['now', typeWith('timestamp')],
  ['history', PAST_CALLS],
  ['writes', PAST_CALLS],
  ['origins', ORIGINS],
];

export class Expressions {
  readonly #source: Source;
  readonly #functions: PolicyFunctions;
  readonly #all: (Purpose & { path: Path; tree: Node })[] = [];

  constructor(source: Source, functions: PolicyFunctions) {
    this.#source = source;
    this.#functions = functions;
  }

  /** The expression at `path`, as a function. */
  read(path: Path, purpose: Purpose): Expression {
    return this.#at(path, '', () => {
      const tree = parseExpression(String(valueAt(this.#source.value, path)));
      const evaluate = compileExpression(tree, purpose.names, this.#functions);
      this.#all.push({ ...purpose, path, tree });
      const callsCode = callsAny(tree, Object.keys(this.#functions));
      return Object.assign(evaluate as Expression, { tree, callsCode });
    });
  }

  /** Throws if an expression does not fit one of these tools. */
  check(tools: readonly Tool[], catalog: ToolCatalog): void {
    for (const { path, tree, gives, tools: patterns } of this.#all) {
      const named = tools.filter(({ name }) => patternsOf(patterns).some((glob) => matchesGlob(glob, name)));
      /** For each `has`, why no tool so far has its field. */
      const absent = new Map<number, string | undefined>();
      const onHas: Setting['onHas'] = ({ start }, why) => {
        if (!why || !absent.has(start)) absent.set(start, why);
      };
      for (const tool of named) {
        const args = typeOfShape(schemaOf(tool).shape, { fillsDefaults: tool.parse !== undefined });
        const wanted = gives(args);
        const setting = {
          ...settingOf(catalog),
          tool: tool.name,
          variables: new Map([...VARIABLES, ['args', args]]),
          onHas,
        };
        if (wanted) this.#at(path, `For the tool "${tool.name}": `, () => checkTypes(tree, wanted, setting));
      }
      const [start, why] = [...absent].find(([, reason]) => reason) ?? [];
      if (why && catalog.isWhole(patterns)) throw this.#source.errorAt(path, why, start);
    }
  }

  #at<T>(path: Path, prefix: string, work: () => T): T {
    try {
      return work();
    } catch (error) {
      throw error instanceof ExpressionError ? this.#source.errorAt(path, prefix + error.message, error.offset) : error;
    }
  }
}

function settingOf(catalog: ToolCatalog): Pick<Setting, 'pastField' | 'checkToolName'> {
  return {
    pastField: (names, key) =>
      either(
        names.map((name) => {
          const tool = catalog.get(name);
          const schema = tool && (key === 'args' ? schemaOf(tool) : outputSchemaOf(tool));
          return schema ? lenient(typeOfShape(schema.shape)) : ANY;
        }),
      ),
    checkToolName(name, at) {
      if (catalog.names.includes(name) || !catalog.isWhole(name)) return;
      const [near] = nearest(name, catalog.names, 1);
      throw new ExpressionError(`There is no tool "${name}".${near ? ` Did you mean "${near}"?` : ''}`, at);
    },
  };
}

/** The type of an argument, if the tool declares it. */
export const declaredType = (args: Type, key: string) =>
  args.keys?.includes(key) ? fieldOf(args, key)?.type : undefined;
