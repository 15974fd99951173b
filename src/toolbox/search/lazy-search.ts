import type { Registry } from '../../gate/registry.ts';
import { withHelp } from '../../schema/help.ts';
import { refuseUnknownFields } from '../../schema/unknown-fields.ts';
import type { Toolbox } from '../types.ts';
import type { Embed } from './embedder.ts';
import type { ToolSearch } from './tool-search.ts';

/** A toolbox's `search`. The ranking code is imported on first use, so a program that never searches never loads it. */
export function lazySearch(registry: Registry, embed: Embed | undefined): Toolbox['search'] {
  if (embed !== undefined && typeof embed !== 'function') {
    throw new TypeError('`embed` must be a function that takes a list of texts and returns a vector for each.');
  }
  let loading: Promise<ToolSearch> | undefined;
  return async (query, options = {}) => {
    // Only this part names the page: what `embed` throws, such as the TypeError of a failed fetch, stays as it is.
    withHelp('search', () => checkSearch(query, options));
    const { limit, caller } = options;
    loading ??= import('./tool-search.ts').then(({ ToolSearch }) => new ToolSearch(embed));
    const ranking = await loading;
    const visible = new Set(registry.visibleTo(caller));
    return ranking.search(registry.all, query, {
      limit,
      visible: (tool) => visible.has(tool) && tool !== registry.deferral?.search,
    });
  };
}

function checkSearch(query: string, options: { limit?: number }): void {
  refuseUnknownFields(options, ['limit', 'caller'], 'A search');
  if (typeof query !== 'string') throw new TypeError('The query of a search must be a string.');
  const { limit = 0 } = options;
  if (!(Number.isInteger(limit) || limit === Infinity) || limit < 0) {
    throw new TypeError('The limit of a search must be a whole number, 0 or more.');
  }
}
