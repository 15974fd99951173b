import { originInWords } from '../../gate/provenance/in-words.ts';
import type { Origin } from '../../gate/provenance/types.ts';
import { tracedInWords } from '../card-words.ts';
import { Badge } from './parts.tsx';

/** Where each target came from. Those that are not traced come first, so that a long list can't bury one. */
export function Origins({ origins }: { origins: readonly Origin[] }) {
  return (
    <ul class="lines">
      {origins
        .toSorted((a, b) => Number(a.traced) - Number(b.traced))
        .map((origin) => (
          <li key={origin.path + origin.value}>
            <Badge tone={origin.traced ? 'good' : 'bad'}>{tracedInWords(origin)}</Badge>{' '}
            <span class="text">{originInWords(origin)}</span>
          </li>
        ))}
    </ul>
  );
}
