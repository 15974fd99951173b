// The engine looks up each Unicode class, such as \p{L}, as soon as it reads a file, even in a pattern that never runs.
// That would be a quarter of the time that it takes to import toolcrib, so the build puts it off until first use.
import { RolldownMagicString } from 'rolldown';
import { Visitor } from 'rolldown/utils';

const HELPER = '\0lazy-pattern';

/** Stands in for the RegExp that `make` gives. This function's text goes into the package. */
function lazyPattern(make) {
  let pattern;
  return new Proxy(/(?:)/, {
    get(_, key) {
      pattern ??= make();
      return typeof pattern[key] === 'function' ? pattern[key].bind(pattern) : pattern[key];
    },
    set(_, key, value) {
      pattern ??= make();
      return Reflect.set(pattern, key, value);
    },
  });
}

const hasUnicodeClass = ({ regex }) => regex?.pattern.includes('\\p{');
const isNewRegExp = ({ type, callee }) => type === 'NewExpression' && callee.name === 'RegExp';

/** A Rolldown plugin. In a file with Unicode classes, such literals become `new RegExp`, and constants become lazy. */
export const lazyPatterns = {
  name: 'lazy-patterns',
  resolveId: { filter: { id: /^\0lazy-pattern$/ }, handler: () => HELPER },
  load: { filter: { id: /^\0lazy-pattern$/ }, handler: () => `export ${lazyPattern}` },
  transform: {
    filter: { code: /\\p\{/ },
    handler(code) {
      const program = this.parse(code, { lang: 'ts' });
      const edited = new RolldownMagicString(code);
      new Visitor({
        Literal(node) {
          if (!hasUnicodeClass(node)) return;
          const { pattern, flags } = node.regex;
          edited.overwrite(node.start, node.end, `new RegExp(${JSON.stringify(pattern)}, '${flags}')`);
        },
      }).visit(program);
      for (const { init } of program.body.flatMap((node) => (node.declaration ?? node).declarations ?? [])) {
        if (!init || !(hasUnicodeClass(init) || isNewRegExp(init))) continue;
        edited.appendLeft(init.start, '/* @__PURE__ */ lazyPattern(() => ').appendLeft(init.end, ')');
      }
      edited.append(`\nimport { lazyPattern } from ${JSON.stringify(HELPER)};`);
      return { code: edited.toString(), map: edited.generateMap({ hires: 'boundary' }).toString() };
    },
  },
};
