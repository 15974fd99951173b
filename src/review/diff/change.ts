import type { JsonObject } from '../../schema/json.ts';
import { clip } from '../../schema/rule-text.ts';
import { visibleLine } from '../../schema/visible-text.ts';
import { groupBy } from '../group-by.ts';

/** The most severe first. */
export const CHANGE_KINDS = ['breaking', 'undecided', 'power', 'steering', 'compatible'] as const;
/**
 * How a change affects callers.
 *
 * - `breaking`: a call that was valid no longer is, a tool was removed, or its results changed in a way that breaks a
 *   reader.
 * - `undecided`: neither a broken call nor a proof was found. Treat it as breaking until you have read it.
 * - `power`: a tool is new, its effect changed, a field is no longer a secret, or an OpenAPI tool has another method
 *   or path.
 * - `steering`: words that the model reads changed: a description, title, default, example or unchecked format.
 * - `compatible`: by proof, the change refuses no call that was valid.
 */
export type ChangeKind = (typeof CHANGE_KINDS)[number];

/** One difference between two versions of a tool. */
export interface Change {
  tool: string;
  kind: ChangeKind;
  /** The argument, such as `stops[].town`. Empty if the change is to the whole tool. */
  path: string;
  message: string;
  /** Arguments that the old version accepts and the new one refuses. The validator has confirmed both. */
  witness?: JsonObject;
  /** For changed words, in full. */
  before?: string;
  after?: string;
}

/** A change within one tool, without the tool's name. */
export type Difference = Omit<Change, 'tool'>;

const MAX_WITNESS_SHOWN = 400;

/**
 * Turns changes into lines for a person.
 *
 * They are grouped by tool. Hidden characters are spelt out, and changed words are never cut.
 */
export function formatChanges(changes: readonly Change[]): string[] {
  return [...groupBy(changes, ({ tool }) => tool)]
    .flatMap(([tool, own]) => [tool, ...own.flatMap(linesOf)])
    .map(visibleLine);
}

function linesOf({ kind, path, message, witness, before, after }: Change): string[] {
  const details = [
    witness && `no longer valid: ${clip(JSON.stringify(witness), MAX_WITNESS_SHOWN)}`,
    before && `- ${before}`,
    after && `+ ${after}`,
  ];
  return [
    `  ${(kind === 'power' ? 'more power' : kind).padEnd(12)}${path && `${path}: `}${message}`,
    ...details.flatMap((detail) => (detail ? `${' '.repeat(14)}${detail}` : [])),
  ];
}
