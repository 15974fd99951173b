import { equal, formatPath, type Json } from '../../schema/json.ts';
import { problemsKeepingDigits } from '../../schema/long-integers.ts';
import type { Problem } from '../../schema/problem.ts';
import { problemsOf } from '../../schema/problems.ts';
import { describeProblems } from '../../schema/wording.ts';
import { resultParserOf } from '../../tool/libraries/results.ts';
import { outputSchemaOf, withoutLibraryFormats } from '../../tool/schemas.ts';
import type { Tool } from '../../tool/tool.ts';
import { unexpected } from '../call/endings.ts';
import { within } from '../time.ts';
import { isToolContent, toolContent } from './content.ts';
import { type Result, resultOf, unusable } from './result.ts';
import { toJson } from './to-json.ts';

/** Replaces a result by what a library's output schema makes of it, with its defaults, transforms and stripped keys. */
export function parseOutput(result: Result, { gate, tool }: { gate: { timeoutMs: number }; tool: Tool }) {
  const parse = resultParserOf(tool);
  if (!parse || result.status !== 'ok') return result;
  const value = result.returned?.value;
  const parsing = parse(isToolContent(value) ? value.data : value, toJson);
  return Promise.resolve(within(parsing, gate.timeoutMs, "The output schema's own parse")).then((parsed) => {
    if (parsed.ok) {
      return resultOf(tool, {
        threw: false,
        value: isToolContent(value) ? toolContent(value.blocks, parsed.value) : parsed.value,
      });
    }
    // A library's messages may quote the result, so they go to the developer, and the model gets our own.
    const ours = problemsIn(result, tool);
    const problems = parsed.issues.map(
      ({ path }): Problem =>
        ours.find((problem) => equal(problem.path as Json, path)) ?? {
          kind: 'unreadable',
          path,
          reason: 'fails a check',
        },
    );
    const lines = parsed.issues.map(({ path, message }) => `- ${formatPath(path) || 'the result'}: ${message}`);
    const { thrown } = unexpected(
      new TypeError(
        `The result fails its outputSchema:\n${lines.join('\n')}\nReturn the form that the schema takes, before its transforms.`,
      ),
    );
    return { ...misfit(result, tool, problems), thrown };
  });
}

export function checkOutput(result: Result, { tool }: { tool: Tool }): Result {
  if (result.status !== 'ok') return result;
  // A library's parse may give `undefined` for a key, which JSON then lacks.
  const problems = problemsIn(result, tool).filter(({ kind }) => kind !== 'missing' || !resultParserOf(tool));
  return problems.length === 0 ? result : misfit(result, tool, problems);
}

function problemsIn({ returned }: Result, tool: Tool): readonly Problem[] {
  const schema = outputSchemaOf(tool);
  if (!schema) return [];
  if (schema.fromServer) return problemsKeepingDigits(schema, returned?.data ?? null);
  return problemsOf(resultParserOf(tool) ? withoutLibraryFormats(schema) : schema, returned?.data ?? null);
}

function misfit({ returned }: Result, tool: Tool, problems: readonly Problem[]): Result {
  return unusable(tool, `It does not fit its schema:\n${describeProblems(problems, { values: false })}`, { returned });
}
