import { createScanner, printParseErrorCode, visit } from 'jsonc-parser';
import { type Json, type JsonObject, put } from '../schema/json.ts';
import { type Locator, MAX_DEPTH, type ParsedText, type Place, type ThrowAt, TOO_DEEP } from './syntax.ts';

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
export function parseJsonText(text: string, throwAt: ThrowAt): ParsedText {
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
    if (parents.push(current) > MAX_DEPTH) throwAt(TOO_DEEP, offset);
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
        if (Object.hasOwn(current, name)) throwAt(`The key ${JSON.stringify(name)} is repeated. Keep one.`, offset);
        key = name;
      },
      onError: (code, offset) => throwAt(PROBLEMS[printParseErrorCode(code)] ?? 'This value is malformed.', offset),
    },
    OPTIONS,
  );
  return { value: top[0] as Json, locator: () => locatorOf(text) };
}

/** The text is known to be well formed. */
function locatorOf(text: string): Locator {
  const scanner = createScanner(text, true);
  /** Reads the next token, and returns its first character. */
  const next = () => {
    scanner.scan();
    return text.charAt(scanner.getTokenOffset());
  };
  const opens = (token: string) => token === '{' || token === '[';
  const closes = (token: string) => token === '}' || token === ']';
  next();
  return {
    root: { offset: scanner.getTokenOffset(), cursor: 0 },
    membersOf({ cursor }) {
      const members = new Map<string, Place>();
      scanner.setPosition(cursor);
      const bracket = next();
      if (!opens(bracket)) return members;
      for (let token = next(); !closes(token); token = next()) {
        if (token === ',') continue;
        const offset = scanner.getTokenOffset();
        const key = bracket === '{' ? scanner.getTokenValue() : String(members.size);
        if (bracket === '{') {
          next(); // The colon.
          token = next();
        }
        members.set(key, { offset, cursor: scanner.getTokenOffset() });
        for (let depth = Number(opens(token)); depth > 0; ) {
          token = next();
          depth += Number(opens(token)) - Number(closes(token));
        }
      }
      return members;
    },
  };
}
