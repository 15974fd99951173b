import { readFileSync, statSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { getHeapStatistics } from 'node:v8';
import { withHelp } from '../schema/help.ts';
import type { Json, Path } from '../schema/json.ts';
import { parseJsonText } from './json-text.ts';
import type { Locator, Place } from './syntax.ts';
import { parseYamlText } from './yaml-text.ts';

const MAX_MEGABYTES = 64;
/** The most bytes of heap that parsing takes for each comma, colon, dash or opening bracket. */
const HEAP_PER_MARK = { json: 200, yaml: 550 };

/**
 * A place in a file.
 *
 * Lines and columns count from 1.
 */
export interface Position {
  file: string;
  line: number;
  column: number;
}

/**
 * A fault at a place in a file.
 *
 * The message starts with `file:line:column`.
 */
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
  /**
   * Locates a value.
   *
   * If none is written at `path`, it locates the nearest value around it.
   */
  positionOf(path: Path): Position;
}

function formatPosition({ file, line, column }: Position): string {
  return `${file}:${line}:${column}`;
}

/**
 * Reads JSON or YAML, with positions.
 *
 * A `.json` or `.jsonc` file is read as JSON with comments, and any other as YAML.
 */
export function readDataFile(location: string | URL): DataFile {
  return withHelp('reference/files', () => parseDataFile(location));
}

/** The same for a caller that knows what the file is for, and so which page its errors should name. */
export function parseDataFile(location: string | URL): DataFile {
  const file = typeof location === 'string' ? location : fileURLToPath(location);
  const text = readText(file);
  const positionAt = positionsIn(file, text);
  const isJson = /\.jsonc?$/i.test(file);
  refuseIfMemoryIsShort(file, text, isJson ? HEAP_PER_MARK.json : HEAP_PER_MARK.yaml);
  const parsed = (isJson ? parseJsonText : parseYamlText)(text, (problem, offset) => {
    throw new FileError(positionAt(offset), problem);
  });

  let locator: Locator | undefined;
  const membersAt = new Map<number, Map<string, Place>>();
  return {
    value: parsed.value,
    positionOf(path) {
      locator ??= parsed.locator();
      let place = locator.root;
      for (const step of path) {
        const members = membersAt.get(place.cursor) ?? locator.membersOf(place);
        membersAt.set(place.cursor, members);
        const member = members.get(String(step));
        if (!member) break;
        place = member;
      }
      return positionAt(place.offset);
    },
  };
}

/** Running out of heap ends the process, so a text that might do that is refused. Each value needs a mark of its own. */
function refuseIfMemoryIsShort(file: string, text: string, bytesPerMark: number): void {
  const affordable = getHeapStatistics().total_available_size / bytesPerMark;
  if (text.length < affordable) return;
  const mark = /[,[{]|[:?-]\s|":/g;
  for (let marks = 0; mark.test(text); ) {
    if (++marks < affordable) continue;
    throw new Error(
      `Can't read ${file}. It holds too many values for the memory that is left. Split it, or raise Node's --max-old-space-size.`,
    );
  }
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
