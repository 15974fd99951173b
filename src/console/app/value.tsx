import { useState } from 'preact/hooks';
import { MASK } from '../../gate/secrets/fields.ts';
import { isObject, type Json, type JsonObject, own } from '../../schema/json.ts';
import { number } from './words.ts';

/** How many items or fields of one value are shown before a person asks for the rest. */
const FIRST_PARTS = 200;
/** Each level takes some of the width. Below this one, a value is shown as JSON. */
const MAX_DEPTH = 4;

/** The descriptions of fields, by key. */
type Hints = Record<string, string | undefined>;

/** A call's arguments, for someone who reads no JSON. */
export function Arguments({ args, hints }: { args: JsonObject; hints?: Hints }) {
  if (Object.keys(args).length === 0) return <p class="faint">No arguments.</p>;
  return <Parts value={args} depth={1} hints={hints} />;
}

/** Named values on one line. */
export function inBrief(values: object): string {
  return Object.entries(values)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `${key}: ${typeof value === 'string' ? value : JSON.stringify(value)}`)
    .join(' · ');
}

function Value({ value, depth }: { value: Json; depth: number }) {
  if (value === MASK) return <span class="token">secret, hidden</span>;
  if (value === '') return <span class="token">empty text</span>;
  if (typeof value === 'string') return <span class="text">{value}</span>;
  if (typeof value !== 'object' || value === null || depth >= MAX_DEPTH) return <code>{JSON.stringify(value)}</code>;
  if (Object.keys(value).length === 0) return <span class="token">{isObject(value) ? 'no fields' : 'empty list'}</span>;
  return <Parts value={value} depth={depth + 1} />;
}

interface PartsProps {
  value: JsonObject | Json[];
  depth: number;
  hints?: Hints;
}

function Parts({ value, depth, hints }: PartsProps) {
  const [all, setAll] = useState(false);
  const parts = Object.entries(value);
  const shown = all ? parts : parts.slice(0, FIRST_PARTS);
  const isList = Array.isArray(value);
  return (
    <div>
      <dl class={isList ? 'pairs items' : 'pairs keys'}>
        {shown.map(([key, part]) => (
          <div key={key}>
            <dt>{isList ? `${Number(key) + 1}.` : key}</dt>
            <dd class="hinted">
              <Value value={part} depth={depth} />
              <small>{hints && own(hints, key)}</small>
            </dd>
          </div>
        ))}
      </dl>
      {shown.length < parts.length && (
        <button type="button" onClick={() => setAll(true)}>
          Show the other {number(parts.length - shown.length)}
        </button>
      )}
    </div>
  );
}
