import { readFileSync, statSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import type { Json, Path } from '../schema/json.ts';
import { parseJsonText } from './json-text.ts';
import type { PositionTree } from './syntax.ts';
import { parseYamlText } from './yaml-text.ts';

const MAX_MEGABYTES = 64;

/** A place in a file. Lines and columns count from 1. */
export interface Position {
  file: string;
  line: number;
  column: number;
}

/** A fault at a place in a file. The message starts with `file:line:column`. */
export class FileError extends Error {
  override name = 'FileError';
  readonly position: Position;

  constructor(position: Position, problem: string) {
    super(`${formatPosition(position)}: ${problem}`);
    this.position = position;
  }
}

export interface DataFile {
  value: Json;
  /** Where the value at `path` is written; if it isn't, where the nearest value around it is. */
  positionOf(path: Path): Position;
}

function formatPosition({ file, line, column }: Position): string {
  return `${file}:${line}:${column}`;
}

/** Reads a `.json` or `.jsonc` file as JSON with comments, and any other as YAML. */
export function readDataFile(location: string | URL): DataFile {
  const file = typeof location === 'string' ? location : fileURLToPath(location);
  const text = readText(file);
  const positionAt = positionsIn(file, text);
  const parse = /\.jsonc?$/i.test(file) ? parseJsonText : parseYamlText;
  const parsed = parse(text, (problem, offset) => {
    throw new FileError(positionAt(offset), problem);
  });

  let root: PositionTree | undefined;
  return {
    value: parsed.value,
    positionOf(path) {
      root ??= parsed.positions();
      let positions = root;
      for (const step of path) {
        const member = positions.members().get(String(step));
        if (!member) break;
        positions = member;
      }
      return positionAt(positions.offset);
    },
  };
}

const READ_PROBLEMS: Record<string, string> = {
  ENOENT: 'There is no such file.',
  EISDIR: 'It is a folder.',
  ERR_ENCODING_INVALID_ENCODED_DATA: 'It is not UTF-8 text. Save it as UTF-8.',
};

/** The text of a UTF-8 file, without its byte order mark. */
export function readText(file: string): string {
  try {
    if (statSync(file).size > MAX_MEGABYTES * 2 ** 20) throw new Error(`It is larger than ${MAX_MEGABYTES} MB.`);
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file));
  } catch (cause) {
    const { code = '', message } = cause as NodeJS.ErrnoException;
    throw new Error(`Can't read ${file}. ${READ_PROBLEMS[code] ?? message}`, { cause });
  }
}

function positionsIn(file: string, text: string): (offset: number) => Position {
  let lineStarts: number[] | undefined;
  return (offset) => {
    lineStarts ??= [0, ...Array.from(text.matchAll(/\r\n?|\n/g), (match) => match.index + match[0].length)];
    let low = 0;
    for (let high = lineStarts.length - 1; low < high; ) {
      const middle = Math.ceil((low + high) / 2);
      if ((lineStarts[middle] as number) <= offset) low = middle;
      else high = middle - 1;
    }
    return { file, line: low + 1, column: offset - (lineStarts[low] as number) + 1 };
  };
}
