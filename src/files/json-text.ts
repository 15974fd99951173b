import { type Node, parseTree, printParseErrorCode, visit } from 'jsonc-parser';
import { type Json, type JsonObject, put } from '../schema/json.ts';
import { MAX_DEPTH, type Outline, outlineOf, type ParsedText, type Refuse, TOO_DEEP } from './syntax.ts';

const OPTIONS = { allowTrailingComma: true };

const PROBLEMS: Partial<Record<ReturnType<typeof printParseErrorCode>, string>> = {
  InvalidSymbol: 'This is not JSON. Keys and text go in straight double quotes, and comments start with //.',
  PropertyNameExpected: 'Expected a key in double quotes.',
  ValueExpected: 'Expected a value.',
  ColonExpected: 'Expected a colon.',
  CommaExpected: 'Expected a comma.',
  CloseBraceExpected: 'Expected a closing }.',
  CloseBracketExpected: 'Expected a closing ].',
  EndOfFileExpected: 'Expected the end of the file. Put several values in a list.',
  UnexpectedEndOfComment: 'This comment is never closed.',
  UnexpectedEndOfString: 'This text is not closed on its line.',
  InvalidCharacter: 'This text holds a tab or another control character. Escape it.',
  InvalidEscapeCharacter: 'This text holds an unknown escape. Write a backslash as \\\\.',
};

/** Parses JSON that may have comments and trailing commas. A repeated key is refused: a reviewer might read the wrong one. */
export function parseJsonText(text: string, refuse: Refuse): ParsedText {
  const top: Json[] = [];
  const parents: (Json[] | JsonObject)[] = [];
  let current: Json[] | JsonObject = top;
  let key = '';

  const add = (value: Json) => {
    if (Array.isArray(current)) current.push(value);
    else put(current, key, value);
  };
  const open = (container: Json[] | JsonObject, offset: number) => {
    add(container);
    if (parents.push(current) > MAX_DEPTH) refuse(TOO_DEEP, offset);
    current = container;
  };
  const close = () => {
    current = parents.pop() ?? top;
  };

  visit(
    text,
    {
      onObjectBegin: (offset) => open({}, offset),
      onArrayBegin: (offset) => open([], offset),
      onObjectEnd: close,
      onArrayEnd: close,
      onLiteralValue: add,
      onObjectProperty(name, offset) {
        if (Object.hasOwn(current, name)) refuse(`The key ${JSON.stringify(name)} is repeated. Keep one.`, offset);
        key = name;
      },
      onError: (code, offset) => refuse(PROBLEMS[printParseErrorCode(code)] ?? 'This value is malformed.', offset),
    },
    OPTIONS,
  );
  return { value: top[0] as Json, outline: () => outline(parseTree(text, [], OPTIONS) as Node) };
}

function outline(node: Node, offset = node.offset): Outline {
  return outlineOf(offset, () =>
    (node.children ?? []).map((child, index) => {
      if (child.type !== 'property') return [String(index), outline(child)];
      const [key, value] = child.children as [Node, Node];
      return [key.value, outline(value, key.offset)];
    }),
  );
}
