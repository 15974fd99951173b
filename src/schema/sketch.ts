import { clip } from './rule-text.ts';
import type { Definition, Shape } from './shape.ts';

/** A shape in one line, as a TypeScript type, cut at about `length` characters. */
export function sketch(root: Shape, length: number): string {
  const named = new Set<Definition>();
  let room = length;
  const spend = (text: string) => {
    room -= text.length + 2;
    return text;
  };
  const each = <T>(parts: readonly T[], show: (part: T) => string) =>
    parts.flatMap((part) => (room > 0 ? show(part) : []));

  function draw(shape: Shape): string {
    const limits = shape.bounds.map(({ text }) => text).join(', ');
    return outline(shape) + (limits && spend(` (${limits})`));
  }

  function outline(shape: Shape): string {
    switch (shape.kind) {
      case 'any':
      case 'never':
        return spend(shape.kind);
      case 'scalar':
        return spend(shape.type);
      case 'enum':
        return each(shape.values, (value) => spend(JSON.stringify(value))).join(' | ');
      case 'union':
        return each(shape.from === 'untyped' ? shape.branches.slice(0, -1) : shape.branches, draw).join(' | ');
      case 'array': {
        const prefix = each(shape.prefix, draw);
        if (shape.items.kind === 'never') return `[${prefix.join(', ')}]`;
        const items = `Array<${draw(shape.items)}>`;
        return prefix.length ? `[${prefix.join(', ')}, ...${items}]` : items;
      }
      case 'object': {
        const properties = each(
          shape.properties,
          ({ key, shape, required }) => `${spend(key)}${required ? '' : '?'}: ${draw(shape)}`,
        );
        const maps = each(
          shape.maps,
          ({ keys, shape }) => `[${spend(keys ? `/${keys.source}/` : 'key')}]: ${draw(shape)}`,
        );
        return `{${[...properties, ...maps].join(', ')}}`;
      }
      case 'ref': {
        const { definition } = shape;
        if (named.has(definition)) return spend(definition.name);
        named.add(definition);
        return `${spend(definition.name)} = ${draw(definition.shape)}`;
      }
    }
  }

  const text = draw(root);
  return room > 0 ? text : `${clip(text, length).replace(/…$/, '')}…`;
}
