import { withoutHelp } from '../../schema/help.ts';
import { toJson } from './to-json.ts';

const MAX_CAUSES = 5;

/** Whatever was thrown, for a developer: with its stack and its causes. */
export function describeError(thrown: unknown): string {
  const parts: string[] = [];
  let error = thrown;
  while (error instanceof Error && parts.length < MAX_CAUSES) {
    parts.push(error.stack?.includes(error.message) ? error.stack : `${error.name}: ${error.message}`);
    error = error.cause;
  }
  if (parts.length === 0 || (error !== undefined && parts.length < MAX_CAUSES)) parts.push(describeValue(error));
  return withoutHelp(parts.join('\nCaused by: '));
}

function describeValue(value: unknown): string {
  try {
    // An error from another realm is no instance of Error.
    const { stack } = Object(value);
    return typeof stack === 'string' ? stack : JSON.stringify(toJson(value));
  } catch {
    return 'A value that is not data.';
  }
}
