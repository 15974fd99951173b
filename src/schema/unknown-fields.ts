import { nearest } from './nearest.ts';

/** A misspelt option must not be taken for one that was left out, so no field is ignored. */
export function refuseUnknownFields(value: object, known: readonly string[], what: string): void {
  if (typeof value === 'string')
    throw new TypeError(`${what} takes an object, not text. Its fields are ${known.join(', ')}.`);
  const field = Object.keys(value).find((key) => !known.includes(key));
  if (field === undefined) return;
  const [near] = nearest(field, known, 1);
  const advice = near ? `Did you mean "${near}"?` : `It takes ${known.join(', ')}.`;
  throw new TypeError(`${what} has the unknown field "${field}". ${advice}`);
}
