import { type DataFile, FileError, parseDataFile, readText } from '../../files/data-file.ts';
import { withHelp } from '../../schema/help.ts';
import { isObject, type Json, type JsonObject, type Path } from '../../schema/json.ts';
import { refuseUnknownFields } from '../../schema/unknown-fields.ts';
import { isBfcl, readBfcl } from './bfcl.ts';
import { patternFault } from './match.ts';
import type { Aliases, EvalSuite, ExpectedCall } from './suite.ts';

/**
 * Reads a YAML, JSON or BFCL file of cases.
 *
 * A BFCL file's `answers` are by default in `possible_answer/` beside it.
 */
export function loadCases(path: string, options: { answers?: string } = {}): EvalSuite {
  return withHelp('testing', () => {
    refuseUnknownFields(options, ['answers'], 'loadCases');
    const text = readText(path);
    return isBfcl(text) ? { cases: readBfcl(path, text, options.answers) } : readSuite(parseDataFile(path));
  });
}

function readSuite({ value: root, positionOf }: DataFile): EvalSuite {
  function refuse(path: Path, problem: string): never {
    throw new FileError(positionOf(path), problem);
  }

  /** A misspelt `args` would let every call pass, so no field is ignored. */
  function fieldsAt(value: Json | undefined, path: Path, what: string, known: string[]): JsonObject {
    if (!isObject(value)) refuse(path, `${what} must be a mapping, with the fields ${known.join(', ')}.`);
    try {
      refuseUnknownFields(value, known, what);
    } catch (error) {
      refuse([...path, Object.keys(value).find((key) => !known.includes(key)) ?? ''], (error as Error).message);
    }
    return value;
  }

  function textAt(owner: JsonObject, path: Path, key: string): string {
    const value = owner[key];
    if (typeof value === 'string' && value.trim()) return value;
    return refuse([...path, key], `"${key}" must be text${value == null || value === '' ? '' : '. Put it in quotes'}.`);
  }

  const optionalText = (owner: JsonObject, path: Path, key: string) =>
    (owner[key] ?? '') === '' ? undefined : textAt(owner, path, key);

  function callAt(call: JsonObject, path: Path): ExpectedCall {
    const { args = {} } = call;
    const fault = isObject(args) ? patternFault(args) : '"args" must be a mapping of argument names to values.';
    if (fault) refuse([...path, 'args'], fault);
    return { tool: textAt(call, path, 'tool'), args: args as JsonObject };
  }

  function callsAt(entry: JsonObject, path: Path): ExpectedCall[] {
    const { tool, calls, args } = entry;
    if (typeof tool === 'string' && calls === undefined) return [callAt(entry, path)];
    if (tool === null && calls === undefined && args === undefined) return [];
    if (!Array.isArray(calls) || tool !== undefined || args !== undefined) {
      refuse(path, 'A case needs "tool" and perhaps "args", or "tool: null" for no call, or a list of "calls".');
    }
    return calls.map((call, i) => {
      const place = [...path, 'calls', i];
      return callAt(fieldsAt(call, place, 'A call', ['tool', 'args']), place);
    });
  }

  function aliasAt(value: Json, path: Path): Aliases[string] {
    const alias = fieldsAt(value, path, 'An alias', ['tool', 'args']);
    const { args = {} } = alias;
    if (!isObject(args)) refuse([...path, 'args'], '"args" must map each expected name to the other one.');
    const names = Object.keys(args).map((key) => [key, textAt(args, [...path, 'args'], key)]);
    return { tool: textAt(alias, path, 'tool'), args: Object.fromEntries(names) };
  }

  const suite = Array.isArray(root) ? { cases: root } : fieldsAt(root, [], 'The file', ['cases', 'system', 'aliases']);
  const { cases, aliases = {} } = suite;
  const listPath = Array.isArray(root) ? [] : ['cases'];
  if (!Array.isArray(cases) || !cases.length) refuse(listPath, 'Expected a list of one or more cases.');
  if (!isObject(aliases)) refuse(['aliases'], '"aliases" must be a mapping, keyed by the expected tool.');
  const system = optionalText(suite, [], 'system');
  return {
    aliases: Object.fromEntries(
      Object.entries(aliases).map(([name, alias]) => [name, aliasAt(alias, ['aliases', name])]),
    ),
    cases: cases.map((value, i) => {
      const path = [...listPath, i];
      const entry = fieldsAt(value, path, 'A case', ['prompt', 'tool', 'args', 'calls', 'name', 'system']);
      return {
        name: optionalText(entry, path, 'name'),
        prompt: textAt(entry, path, 'prompt'),
        system: optionalText(entry, path, 'system') ?? system,
        calls: callsAt(entry, path),
      };
    }),
  };
}
