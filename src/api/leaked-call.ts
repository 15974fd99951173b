// When a server fails to parse a model's call, it passes the call on as text. These patterns only notice that.
// Nothing is ever run from them, since text may quote a call that nobody made.
import { endOfObject } from './doubtful-arguments.ts';
import { toolNameOf } from './tool-name.ts';
import type { IsTool } from './turn.ts';

const NAME = String.raw`([\w.:/-]{1,140})`;
const NAME_FIELD = String.raw`["'](?:name|tool|tool_name|function|action|recipient_name)["']\s*:\s*["']${NAME}["']`;
const ARGUMENTS_KEY = String.raw`["'](?:arguments|parameters|params|args|input|(?:tool|action)_input)["']\s*:`;

/** Each captures the tool's name. */
const CALLS = [
  String.raw`${NAME_FIELD}\s*,\s*(?:"id"\s*:\s*"[^"]{0,80}"\s*,\s*)?${ARGUMENTS_KEY}`,
  String.raw`\{\s*${ARGUMENTS_KEY}[^]{0,2000}?${NAME_FIELD}\s*\}`,
  `<(?:function|tool)=["']?${NAME}`,
  String.raw`\bto=${NAME}\s*(?:<\||json|code|\{)`,
  String.raw`^Action: *${NAME}\s+Action Input:`,
  String.raw`^<${NAME}>\s*[<{]`,
  // As in Python, or a name before a JSON object, if the reply ends with it.
  String.raw`^\[?(?:print\()?${NAME} ?(?:\((?:\s*(?:\w+ ?=|\{)[^]{0,2000})?\)|\{\s*"[^]{0,2000}\})[\])]?(?![^])`,
].map((source) => new RegExp(source, 'gm'));

/** The tags and control tokens that open a call in the common chat templates. The name follows closely. */
const OPENING =
  /<[^<>\s]{0,12}(?:tool[_▁]?(?:call|use|code)|function_?call|invoke|python_tag)|\[(?:TOOL_(?:CALL|REQUEST)|Calling tool|Tool call)/gi;
const NAME_WITHIN = 160;

const CODE = /```(\w*)(.*?)(?:```|$)|`([^`\n]+)`/gs;

/** Code in a reply is an example, unless it is all of the reply, or a block of data with which the reply ends. */
function withoutExamples(reply: string): string {
  return reply.replace(CODE, (all, language: string | undefined, block = '', inline = '', at: number) => {
    const endsReply = at + all.length === reply.length && /^(|json|xml)$/.test(language ?? 'inline');
    return all === reply || endsReply || language?.startsWith('tool') ? `\n${block}${inline}\n` : ' ';
  });
}

/** The first key of an object that is not the value of a field, if an object follows that key. */
const FIRST_KEY = new RegExp(String.raw`\{(?<!["']: ?\{)\s*["']${NAME}["']\s*:\s*(?=\{)`, 'g');
const NEXT_KEY = new RegExp(String.raw`^\s*,\s*["']${NAME}["']`);

/** Finds `{"get_order": {…}}`. Beside a key that names no tool, it is data. */
function nameAsKeyIn(text: string, namesTool: (name: string) => boolean): string[] {
  let end = 0;
  for (const { index, 0: opening, 1: name = '' } of text.matchAll(FIRST_KEY)) {
    if (index < end || !namesTool(name)) continue;
    end = endOfObject(text, index + opening.length);
    const next = NEXT_KEY.exec(text.slice(end))?.[1];
    if (next === undefined || namesTool(next)) return [name];
  }
  return [];
}

/** The tool to which a reply's text holds a call, if there is one. */
export function leakedCallIn(reply: string, isTool: IsTool): string | undefined {
  const text = withoutExamples(reply.trim()).trim();
  const names = CALLS.flatMap((pattern) => Array.from(text.matchAll(pattern), ([, name = '']) => name));
  names.push(...nameAsKeyIn(text, (name) => isTool(toolNameOf(name, isTool))));
  for (const { index, 0: opening } of text.matchAll(OPENING)) {
    const after = text.slice(index + opening.length, index + NAME_WITHIN);
    names.push(...(after.match(/[\w.-]+/g) ?? []));
  }
  return names.map((name) => toolNameOf(name, isTool)).find((name) => isTool(name));
}
