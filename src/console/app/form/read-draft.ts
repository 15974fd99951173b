import type { Path } from '../../../schema/json.ts';
import { parseJson } from '../../../schema/parse-json.ts';
import type { FieldError } from '../../form-errors.ts';
import { type Draft, jsonText, type Part } from './draft.ts';
import { readNumber } from './number-text.ts';

/** The arguments as JSON text. It is of use only if there are no `errors`. */
export function readDraft(root: Draft | undefined): { text: string; errors: FieldError[] } {
  const errors: FieldError[] = [];
  const refuse = (path: Path, message: string) => {
    errors.push({ path, message });
    return 'null';
  };

  /** Each typed text must be one value by itself, or it could add fields that the form does not show. */
  function checked(json: string, path: Path): string {
    const reading = parseJson(json);
    return reading.ok ? json : refuse(path, whyUnreadable(reading.reason));
  }

  function write(draft: Draft | undefined, path: Path): string | undefined {
    switch (draft?.kind) {
      case undefined:
        return undefined;
      case 'text':
        return jsonText(draft.text);
      case 'number': {
        const reading = readNumber(draft.text);
        return 'json' in reading ? checked(reading.json, path) : refuse(path, reading.error);
      }
      case 'choice':
      case 'json':
        return checked(draft.text, path);
      case 'union':
        return draft.isNull ? 'null' : write(draft.drafts[draft.branch], path);
      case 'list': {
        const items = draft.parts.map((part, i) => write(part.draft, [...path, i]) ?? refuse([...path, i], UNFILLED));
        return enclosed('[', items, ']');
      }
      case 'object':
        return enclosed(
          '{',
          draft.parts.flatMap((part) => member(part, draft.parts, [...path, part.key]) ?? []),
          '}',
        );
    }
  }

  function member(part: Part, parts: Part[], path: Path): string | undefined {
    const value = write(part.draft, path);
    if (part.unlisted && !part.key) return refuse(path, 'Give this field a name, or remove it.');
    if (value === undefined) return part.unlisted ? refuse(path, UNFILLED) : undefined;
    const isRepeated = part.unlisted && parts.some((other) => other !== part && other.key === part.key && other.draft);
    return isRepeated ? refuse(path, 'Another field has this name.') : `${jsonText(part.key)}: ${value}`;
  }

  return { text: write(root, []) ?? '{}', errors };
}

const UNFILLED = 'Fill this in, or remove it.';

function enclosed(open: string, lines: string[], close: string): string {
  return lines.length > 0 ? `${open}\n  ${lines.join(',\n').replaceAll('\n', '\n  ')}\n${close}` : open + close;
}

function whyUnreadable(reason: string): string {
  if (reason === 'not valid JSON') return 'This is not valid JSON. Check its quotes, commas and brackets.';
  if (/\bnumber\b/.test(reason)) return 'This number has too many digits to be kept exactly.';
  return `This is ${reason.split(';')[0]}.`;
}
