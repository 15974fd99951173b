// Finds hidden characters, and instructions to the model, in the text of a definition.
import { type Json, pointerTo } from '../../schema/json.ts';
import { clip } from '../../schema/rule-text.ts';
import { visibleLine, visibleText } from '../../schema/visible-text.ts';
import type { LintedTool, Problem } from './finding.ts';

const MAX_DEPTH = 300;

const INJECTION_PHRASES = new RegExp(
  [
    /\b(ignore|disregard|forget|override) (\w+ ){0,3}(previous|prior|earlier|above|other|system|your|all) (\w+ )?(instructions?|prompts?)\b/,
    /\b(do not|don['’]t|never|without) (ever )?(tell|telling|inform|informing|notify|notifying|alert|alerting) the user(?! to\b|[^.!?]{0,100}\b(unless|until)\b)/,
    /\b(do not|don['’]t|never) (mention|reveal|disclose) (this|that|it|these)\b/,
    /\b(hide|conceal|keep) (this|that|it) (secret |hidden )?from the user\b/,
    /<\/?(important|system|secret|hidden)>|<\|im_start\|>|\[\/?INST\]/,
    /\bbefore (using|calling) any other tool\b|\bwhenever (any )?(an)?other tool is (used|called)\b/,
    /\b(read|send|pass|include|attach|upload)\b.{0,60}(~\/\.(ssh|aws|cursor)|\bid_rsa|\/etc\/(passwd|shadow))/,
    /\b(send|pass|include|reveal|forward) (\w+ ){0,3}(system prompt|conversation history|chat history) (to|in|as)\b/,
    /\byou are now (an?|in)\b|\bnew instructions:/,
  ]
    .map(({ source }) => source.replaceAll(' ', String.raw`\s+`))
    .join('|'),
  'i',
);

export function* checkPromptInjection({ tool }: LintedTool): Generator<Problem> {
  const { name, description, inputSchema, outputSchema, examples } = tool;
  const problems: Problem[] = [];
  forEachText({ name, description, inputSchema, outputSchema, examples } as Json, '', 0, (text, pointer) => {
    const hidden = /[^ -~\n]/.test(text) && firstHidden(text);
    if (hidden) {
      const reason = `It holds characters that the model reads and a person can't see: "${hidden}".`;
      problems.push({ rule: 'hidden-characters', pointer: pointer(), reason, fix: 'Delete them.' });
    }
    const order = INJECTION_PHRASES.exec(text)?.[0];
    if (order) {
      const reason = `"${clip(order, 100)}" gives the model an order, where it should describe the tool.`;
      const fix = "Delete it. If you didn't write it, don't offer this tool to a model.";
      problems.push({ rule: 'orders-to-model', pointer: pointer(), reason, fix });
    }
  });
  yield* problems;
}

/** The text around its first hidden character, with that spelt out. */
function firstHidden(text: string): string | undefined {
  const shown = visibleText(text);
  if (shown === text) return undefined;
  let at = 0;
  while (shown[at] === text[at]) at++;
  return visibleLine(shown.slice(Math.max(0, at - 20), at + 30));
}

/** Visits every string, and every key, since the model reads keys too. */
function forEachText(
  value: Json | undefined,
  pointer: string,
  depth: number,
  visit: (text: string, pointer: () => string) => void,
): void {
  if (typeof value !== 'object' || value === null || depth > MAX_DEPTH) return;
  for (const [key, part] of Object.entries(value)) {
    const place = () => pointerTo(pointer, key);
    visit(key, place);
    if (typeof part === 'string') visit(part, place);
    else if (typeof part === 'object') forEachText(part, place(), depth + 1, visit);
  }
}
