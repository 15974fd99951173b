import { clip } from './rule-text.ts';
import type { Definition, Shape } from './shape.ts';

/** A shape in one line, as a TypeScript type, cut at about `length` characters. */
export function typeSummary(root: Shape, length: number): string {
  const named = new Set<Definition>();
  let charactersLeft = length;
  const counted = (text: string) => {
    charactersLeft -= text.length + 2;
    return text;
  };
  const each = <T>(parts: readonly T[], show: (part: T) => string) =>
    parts.flatMap((part) => (charactersLeft > 0 ? show(part) : []));

  function withLimits(shape: Shape): string {
    const limits = shape.bounds.map(({ text }) => text).join(', ');
    return outline(shape) + (limits && counted(` (${limits})`));
  }

  function outline(shape: Shape): string {
    switch (shape.kind) {
      case 'any':
      case 'never':
        return counted(shape.kind);
      case 'scalar':
        return counted(shape.type);
      case 'enum':
        return each(shape.values, (value) => counted(JSON.stringify(value))).join(' | ');
      case 'union':
        return each(shape.from === 'untyped' ? shape.branches.slice(0, -1) : shape.branches, withLimits).join(' | ');
      case 'array': {
        const prefix = each(shape.prefix, withLimits);
        if (shape.items.kind === 'never') return `[${prefix.join(', ')}]`;
        const items = `Array<${withLimits(shape.items)}>`;
        return prefix.length ? `[${prefix.join(', ')}, ...${items}]` : items;
      }
      case 'object': {
        const properties = each(
          shape.properties,
          ({ key, shape, required }) => `${counted(key)}${required ? '' : '?'}: ${withLimits(shape)}`,
        );
        const maps = each(
          shape.maps,
          ({ keys, shape }) => `[${counted(keys ? `/${keys.source}/` : 'key')}]: ${withLimits(shape)}`,
        );
        return `{${[...properties, ...maps].join(', ')}}`;
      }
      case 'ref': {
        const { definition } = shape;
        if (named.has(definition)) return counted(definition.name);
        named.add(definition);
        return `${counted(definition.name)} = ${withLimits(definition.shape)}`;
      }
    }
  }

  const text = withLimits(root);
  return charactersLeft > 0 ? text : `${clip(text, length).replace(/…$/, '')}…`;
}
