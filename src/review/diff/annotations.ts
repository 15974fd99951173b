import { canonical, type Json } from '../../schema/json.ts';
import type { Shape } from '../../schema/shape.ts';
import { type Field, fieldsOf, MAX_FIELDS } from '../fields.ts';
import { groupBy } from '../group-by.ts';
import type { Difference } from './change.ts';
import { isUncheckedFormat } from './forms.ts';

/** What changed in the descriptions and other annotations of the arguments that both versions have. */
export function diffAnnotations(before: Shape, after: Shape): Difference[] {
  const [oldFields, newFields] = [fieldsOf(before), fieldsOf(after)];
  const old = groupBy(oldFields, ({ path }) => path);
  const differences = [...groupBy(newFields, ({ path }) => path)].flatMap(([path, fields]) => {
    const earlier = old.get(path);
    if (!earlier) return [];
    const [was, now] = [annotationsAt(earlier), annotationsAt(fields)];
    return [...new Set([...was.keys(), ...now.keys()])].flatMap((keyword) =>
      reworded(
        path || keyword !== 'description' ? keyword : "schema's description",
        was.get(keyword),
        now.get(keyword),
        path,
      ),
    );
  });
  if (Math.max(oldFields.length, newFields.length) < MAX_FIELDS) return differences;
  const message = `The schema changed, and only the words of its first ${MAX_FIELDS} fields were compared.`;
  return [...differences, { kind: 'undecided', path: '', message }];
}

/** A steering change, if the two texts differ by more than the line end that a YAML block leaves. */
export function reworded(what: string, before = '', after = '', path = ''): Difference[] {
  if (before.trimEnd() === after.trimEnd()) return [];
  const message = before && after ? `Changed the ${what}.` : `${after ? 'Added' : 'Removed'} the ${what}.`;
  return [{ kind: 'steering', path, message, ...(before && { before }), ...(after && { after }) }];
}

/** By keyword. The annotations of a union's branches are sorted, since their order means nothing. */
function annotationsAt(fields: readonly Field[]): Map<string, string> {
  const said = groupBy(
    fields.flatMap(({ layers }) => layers.flatMap(annotationsOf)),
    ([keyword]) => keyword,
  );
  return new Map(
    Array.from(said, ([keyword, entries]) => [
      keyword,
      [...new Set(entries.map(([, text]) => text))].sort().join('\n'),
    ]),
  );
}

function annotationsOf(shape: Shape): [keyword: string, text: string][] {
  const type = shape.kind === 'scalar' ? shape.type : 'string';
  const words: Record<string, Json | undefined> = {
    ...shape.annotations,
    format: shape.bounds.find((bound) => isUncheckedFormat(bound, type))?.limit,
  };
  const entries = Object.entries(words).flatMap(([keyword, value]): [string, string][] =>
    value === undefined ? [] : [[keyword, canonical(value)]],
  );
  return shape.description ? [['description', shape.description.trimEnd()], ...entries] : entries;
}
