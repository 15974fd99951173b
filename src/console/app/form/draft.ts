import { MASK } from '../../../gate/secrets/fields.ts';
import { equal, isObject, type Json, own } from '../../../schema/json.ts';
import { visibleText } from '../../../schema/visible-text.ts';
import type { Field, Form } from '../../form.ts';

/**
 * A value while it is being typed; `undefined` is one that is not given. What is typed stays text all the way to the
 * gate, so no digit is rounded here, and a value that nobody touched goes back just as it came.
 */
export type Draft =
  | { kind: 'text' | 'number'; text: string }
  /** `text` is JSON. */
  | { kind: 'choice' | 'json'; text: string }
  | { kind: 'list' | 'object'; parts: Part[] }
  /** What was typed under each branch is kept while another is chosen. */
  | { kind: 'union'; branch: number; isNull: boolean; drafts: Record<number, Draft | undefined> };

/** An item of a list, or a field of an object. */
export interface Part {
  /** Stays the same while other parts are added or removed. */
  id: number;
  key: string;
  /** The key is not one that the schema lists, so the person may change it. */
  unlisted?: boolean;
  draft?: Draft;
}

/** A list or an object with more parts than this is edited as JSON. */
const MAX_PARTS = 100;
/** Required objects are opened this many levels deep. */
const OPENED_LEVELS = 4;

/** An input would hide some characters, but not their escapes. */
export const jsonText = (value: Json) => visibleText(JSON.stringify(value, null, 2));

export const fieldAt = (form: Form, index: number | undefined): Field => form[index ?? -1] ?? { kind: 'json' };

export const isMasked = (draft: Draft) => draft.kind === 'json' && draft.text === jsonText(MASK);

export function newPart(parts: readonly Part[], part: Omit<Part, 'id'>): Part {
  return { ...part, id: Math.max(-1, ...parts.map(({ id }) => id)) + 1 };
}

/** The draft of a value. One that the field's input could not show exactly is given as JSON. */
export function draftOf(form: Form, field: Field, value: Json): Draft {
  const asJson: Draft = { kind: 'json', text: jsonText(value) };
  if (value === MASK || !hasTypeOf(field, value)) return asJson;
  if (typeof value === 'object' && value && Object.keys(value).length > MAX_PARTS) return asJson;
  switch (field.kind) {
    case 'text': {
      const text = value as string;
      return text === visibleText(text) && !text.includes('\r') ? { kind: 'text', text } : asJson;
    }
    case 'choice':
      return { kind: 'choice', text: jsonText(field.choices.find((choice) => equal(choice, value)) as Json) };
    case 'number':
    case 'json':
      return { kind: field.kind, text: asJson.text };
    case 'list': {
      const itemOf = (item: Json, id: number) => draftOf(form, fieldAt(form, field.prefix[id] ?? field.items), item);
      return { kind: 'list', parts: (value as Json[]).map((item, id) => ({ id, key: '', draft: itemOf(item, id) })) };
    }
    case 'object': {
      const parts = Object.entries(value as Record<string, Json>).map(([key, item], id): Part => {
        const listed = field.properties.find((property) => property.key === key);
        return { id, key, unlisted: !listed, draft: draftOf(form, fieldAt(form, listed?.field ?? field.others), item) };
      });
      const hidesKey = parts.some(
        ({ key, unlisted }) => unlisted && (key !== visibleText(key) || /^$|[\r\n]/.test(key)),
      );
      return hidesKey ? asJson : { kind: 'object', parts };
    }
    case 'union': {
      if (value === null && field.nullable) return { kind: 'union', branch: 0, isNull: true, drafts: {} };
      const branches = field.branches.map((index) => fieldAt(form, index));
      const chosen =
        branches.find((branch) => fits(form, branch, value)) ?? branches.find((branch) => hasTypeOf(branch, value));
      if (!chosen) return asJson;
      const branch = branches.indexOf(chosen);
      return { kind: 'union', branch, isNull: false, drafts: { [branch]: draftOf(form, chosen, value) } };
    }
  }
}

/** The draft that a field starts with once it must have a value: what is required is opened, and a constant filled in. */
export function emptyDraft(form: Form, field: Field, levels = OPENED_LEVELS): Draft | undefined {
  if (levels === 0) return undefined;
  const inner = (index: number | undefined) => emptyDraft(form, fieldAt(form, index), levels - 1);
  switch (field.kind) {
    case 'choice':
      return field.choices.length === 1 ? draftOf(form, field, field.choices[0] as Json) : undefined;
    case 'list':
      return { kind: 'list', parts: field.prefix.map((index, id) => ({ id, key: '', draft: inner(index) })) };
    case 'object': {
      const required = field.properties.filter((property) => property.required);
      return { kind: 'object', parts: required.map(({ key, field }, id) => ({ id, key, draft: inner(field) })) };
    }
    case 'union':
      return { kind: 'union', branch: 0, isNull: false, drafts: { 0: inner(field.branches[0]) } };
    default:
      return undefined;
  }
}

/** The same for a field that a person has asked to add. Whoever adds a list wants an item in it. */
export function addedDraft(form: Form, field: Field): Draft | undefined {
  if (field.kind !== 'list' || field.prefix.length > 0 || field.items === undefined) return emptyDraft(form, field);
  return { kind: 'list', parts: [{ id: 0, key: '', draft: emptyDraft(form, fieldAt(form, field.items)) }] };
}

function hasTypeOf(field: Field, value: Json): boolean {
  switch (field.kind) {
    case 'text':
      return typeof value === 'string';
    case 'number':
      return typeof value === 'number';
    case 'choice':
      return field.choices.some((choice) => equal(choice, value));
    case 'list':
      return Array.isArray(value);
    case 'object':
      return isObject(value);
    default:
      return true;
  }
}

/** Whether a value belongs to this branch of a union, going by its type, its keys and its constants. */
function fits(form: Form, field: Field, value: Json): boolean {
  if (field.kind === 'list' && Array.isArray(value)) {
    return value.every((item, i) => hasTypeOf(fieldAt(form, field.prefix[i] ?? field.items), item));
  }
  if (field.kind !== 'object' || !isObject(value)) return hasTypeOf(field, value);
  const isListed = (key: string) => field.properties.some((property) => property.key === key);
  return (
    (field.others !== undefined || Object.keys(value).every(isListed)) &&
    field.properties.every(({ key, field, required }) => {
      const item = own(value, key);
      const inner = fieldAt(form, field);
      return item === undefined ? !required : inner.kind !== 'choice' || hasTypeOf(inner, item);
    })
  );
}
