import { formatChanges } from '../../review/diff/change.ts';
import { diffTools } from '../../review/diff/diff-tools.ts';
import { canonical, equal, type JsonObject } from '../../schema/json.ts';
import { visibleLine } from '../../schema/visible-text.ts';
import type { ParsedDefinition } from '../../tool/layouts.ts';
import { sha256 } from '../../tool/sha256.ts';

/** A tool that is not what the lock file says, and so is set aside. */
export interface PinChange {
  /** Names this very definition: if the server changes it again, the id no longer fits. */
  id: string;
  server: string;
  /** The tool's name in the toolbox. */
  name: string;
  /** Missing if the tool is new. */
  pinned?: ParsedDefinition;
  offered: ParsedDefinition;
  /** Lines for the person who decides. */
  readonly difference: string[];
}

export function changeOf(
  server: string,
  name: string,
  pinned: ParsedDefinition | undefined,
  offered: ParsedDefinition,
): PinChange {
  return {
    id: sha256(canonical([server, { ...offered } as JsonObject])).slice(0, 16),
    server,
    name,
    pinned,
    offered,
    get difference() {
      const changes = diffTools(pinned ? [{ ...pinned, name }] : [], [{ ...offered, name }], { overMcp: true });
      const meaning =
        changes.length > 0 ? formatChanges(changes) : [name, '  It is written differently, and means the same.'];
      // A model reads all of a schema, also the parts that mean nothing to a diff.
      const texts = (['inputSchema', 'outputSchema'] as const)
        .filter((field) => offered[field] && !equal(pinned?.[field], offered[field]))
        .map((field) => `  Its ${field} is now ${JSON.stringify(offered[field])}`);
      return [...meaning, ...texts].map(visibleLine);
    },
  };
}
