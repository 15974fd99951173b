// The files of the Berkeley Function Calling Leaderboard: JSON Lines, each with a question and its own tools.
import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { asObjects, asText } from '../../api/fields.ts';
import { FileError, readText } from '../../files/data-file.ts';
import { isObject, type Json, type JsonObject } from '../../schema/json.ts';
import { parseTools } from '../../tool/layouts.ts';
import type { EvalCase, ExpectedCall } from './suite.ts';

export function isBfcl(text: string): boolean {
  const [first = ''] = text.trimStart().split('\n', 1);
  return first.startsWith('{') && /"question"\s*:\s*\[/.test(first) && /"id"\s*:/.test(first);
}

export function readBfcl(file: string, text: string, answersFile?: string): EvalCase[] {
  const path = answersFile ?? join(dirname(file), 'possible_answer', basename(file));
  const answered = answersFile !== undefined || existsSync(path);
  const answers = new Map(
    answered ? eachLine(path, readText(path), ({ id, ground_truth }) => [id, callsIn(ground_truth)] as const) : [],
  );
  return eachLine(file, text, ({ id, question, function: functions }) => {
    const [turn, ...later] = Array.isArray(question) ? question : [];
    const messages = asObjects(turn);
    const said = (role: string) =>
      messages.filter((message) => message.role === role).map(({ content }) => asText(content));
    const [prompt] = said('user');
    if (later.length || prompt === undefined || said('system').length + 1 !== messages.length) {
      throw new Error('Only questions with one message from the user are read. Leave this line out.');
    }
    const calls = answers.get(id) ?? (/irrelevance/.test(asText(id)) ? [] : undefined);
    if (!calls) throw new Error(`${path} has no answer for ${asText(id)}. Name the file of answers that has.`);
    return {
      name: asText(id),
      prompt,
      system: said('system').join('\n') || undefined,
      calls,
      tools: parseTools(functions),
    };
  });
}

function eachLine<T>(file: string, text: string, read: (entry: JsonObject) => T): T[] {
  return text.split(/\r\n?|\n/).flatMap((line, i) => {
    try {
      return line.trim() ? [read(JSON.parse(line))] : [];
    } catch (error) {
      throw new FileError({ file, line: i + 1, column: 1 }, (error as Error).message);
    }
  });
}

function callsIn(truth: Json | undefined): ExpectedCall[] {
  if (!Array.isArray(truth) || !truth.every(isObject))
    throw new Error('Expected "ground_truth" to be a list of calls.');
  return truth.flatMap((call) =>
    Object.entries(call as JsonObject).map(([tool, args]) => ({ tool, args: patternOf(args) as JsonObject })),
  );
}

/** Each key lists the values that count as right, and `""` among them means that it may be left out. */
function patternOf(value: Json): Json {
  if (typeof value === 'string') return { $like: value };
  if (Array.isArray(value)) return value.map(patternOf);
  if (!isObject(value)) return value;
  const choice = (options: Json): Json =>
    Array.isArray(options)
      ? { $oneOf: [...options.map(patternOf), ...(options.includes('') ? [{ $absent: true }] : [])] }
      : patternOf(options);
  return { ...Object.fromEntries(Object.entries(value).map(([key, options]) => [key, choice(options)])), $only: true };
}
