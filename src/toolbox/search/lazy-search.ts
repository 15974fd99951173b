import type { Registry } from '../../gate/registry.ts';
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
    refuseUnknownFields(options, ['limit', 'caller'], 'A search');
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
