import type { Origin } from './types.ts';

/**
 * Describes an origin to an approver.
 *
 * The value is the model's text, so escape it for where it is shown.
 */
export function originInWords(origin: Origin): string {
  const { path, value, kind, traced, from } = origin;
  const what = kind === undefined ? `${JSON.stringify(value)} in ${path}` : `${path} ${JSON.stringify(value)}`;
  const notEnough = !traced && from !== 'text' && from !== 'nowhere';
  return `${what}: ${sourceInWords(origin)}${notEnough ? ", but only the user's own words count here" : ''}.`;
}

function sourceInWords(origin: Origin): string {
  switch (origin.from) {
    case 'user':
      return "from the user's message";
    case 'trusted_text':
      return "from the application's trusted text";
    case 'injection':
      return 'filled in by the application';
    case 'edit':
      return "from an approver's edit";
    case 'field':
      return `from ${origin.tool} at step ${origin.step}`;
    case 'approval':
      return `approved for ${origin.tool} at step ${origin.step}`;
    case 'text':
      return `first seen in the text of ${origin.tool} at step ${origin.step}`;
    case 'nowhere':
      return 'seen nowhere';
  }
}
