import { FileError, type Position, parseDataFile, readText } from '../files/data-file.ts';
import { formatPath, type Json, type Path, valueAt } from '../schema/json.ts';
import { problemsOf } from '../schema/problems.ts';
import type { Schema } from '../schema/schema.ts';
import { describeProblems } from '../schema/wording.ts';

/** A document, and how to point at a place in it. */
export interface Source {
  value: Json;
  /** Missing if it was given as a value. */
  positionOf(path: Path): Position | undefined;
  /** An error that says where the fault is. `offset` is a place within the text at `path`. */
  errorAt(path: Path, problem: string, offset?: number): Error;
}

/** Quotes, escapes and the marks of a block are all that may stand between two characters of a text as it is written. */
const MAX_SKIPPED = 8;

export function fileSource(location: string | URL): Source {
  const { value, positionOf } = parseDataFile(location);
  return {
    value,
    positionOf,
    errorAt(path, problem, offset) {
      const position = positionOf(path);
      const within =
        offset === undefined ? undefined : positionWithin(position, path, String(valueAt(value, path)), offset);
      return new FileError(within ?? position, problem);
    },
  };
}

export function valueSource(value: Json, what: string): Source {
  return {
    value,
    positionOf: () => undefined,
    errorAt: (path, problem) =>
      new TypeError(`${what}${path.length > 0 ? `, at ${formatPath(path)}` : ''}: ${problem}`),
  };
}

/** Finds a character of a text in the file, where the text may be quoted, escaped or folded over lines. */
function positionWithin(
  { file, line, column }: Position,
  path: Path,
  text: string,
  offset: number,
): Position | undefined {
  const lines = readText(file)
    .split(/\r\n?|\n/)
    .slice(line - 1);
  const written = lines.join('\n');
  // The position of an object's member is that of its key.
  let at = typeof path.at(-1) === 'string' ? written.indexOf(':', column - 1) : column - 2;
  for (const character of text.slice(0, offset + 1).replace(/\s/g, '')) {
    const next = written.indexOf(character, at + 1);
    if (next < 0 || written.slice(at, next).replace(/\s/g, '').length > MAX_SKIPPED) return undefined;
    at = next;
  }
  const before = written.slice(0, at).split('\n');
  return { file, line: line + before.length - 1, column: (before.at(-1) as string).length + 1 };
}

/** Throws unless the document is of this version and fits the schema. */
export function checkDocument(source: Source, schema: Schema): void {
  const version = valueAt(source.value, ['version']);
  if (typeof version === 'number' && version > 1) {
    throw source.errorAt(
      ['version'],
      `It has format version ${version}, which is newer than this toolcrib. Upgrade it.`,
    );
  }
  const problems = problemsOf(schema, source.value);
  // A misspelt field is also a missing one, and the misspelling is what to point at.
  const problem = problems.find(({ kind }) => kind === 'stray') ?? problems[0];
  if (!problem) return;
  const field = problem.path.slice(-1).filter((step) => typeof step === 'string');
  throw source.errorAt(
    problem.path,
    describeProblems([{ ...problem, path: field }])
      .slice(2)
      .replace(/[^?.]$/, '$&.'),
  );
}
