import { SEARCH_TOOLS } from '../gate/deferral.ts';
import { groupBy } from '../review/group-by.ts';
import type { Finding } from '../review/lint/finding.ts';
import { lintTools } from '../review/lint/lint-tools.ts';
import type { Toolbox } from '../toolbox/types.ts';
import { isDeferred, perList } from './catalog.ts';

const linted = perList(async (tools) => groupBy(lintTools(tools), ({ tool }) => tool));

/** The lint findings of each tool, by its name. Those on the set as a whole are under the empty name. */
export async function findingsIn(toolbox: Toolbox): Promise<(name: string) => Finding[]> {
  const findings = await linted(toolbox.tools({ all: true }));
  // A deferred toolbox is not sent whole, so it can't be too large, and its search tool is not the author's to mend.
  const spared = isDeferred(toolbox) ? ['', SEARCH_TOOLS] : [];
  return (name) => (spared.includes(name) ? [] : (findings.get(name) ?? []));
}
