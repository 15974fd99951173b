import type { Api } from '../dialect/entry.ts';
import type { ToolDefinition } from '../tool/tool.ts';
import { type Compiled, type CompileOptions, compileTools } from './compile-tools.ts';

const NO_DIALECT = {};
const cache = new WeakMap<readonly ToolDefinition[], WeakMap<object, Map<string, Compiled<Api>>>>();

/** The value that a map holds for a key, made on first use. */
export function cached<K, V>(
  map: { get(key: K): V | undefined; set(key: K, value: V): unknown },
  key: K,
  make: () => V,
): V {
  let value = map.get(key);
  if (value === undefined) {
    value = make();
    map.set(key, value);
  }
  return value;
}

/** Compiles a list once for each API. A toolbox gives the same list to all callers who see the same tools. */
export function compileOnce(
  tools: readonly ToolDefinition[],
  api: Api,
  options: Omit<CompileOptions, 'plan'>,
): Compiled<Api> {
  const byDialect = cached(cache, tools, () => new WeakMap());
  const variants = cached(byDialect, options.dialect ?? NO_DIALECT, () => new Map());
  return cached(variants, `${api} ${options.maxStrict} ${options.prefer}`, () => compileTools(tools, api, options));
}
