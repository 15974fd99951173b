import { formatChanges } from '../../review/diff/change.ts';
import { diffTools } from '../../review/diff/diff-tools.ts';
import { canonical, equal, type Json } from '../../schema/json.ts';
import { visibleLine } from '../../schema/visible-text.ts';
import type { ParsedDefinition } from '../../tool/layouts.ts';
import { sha256 } from '../../tool/sha256.ts';
import type { ListedTool } from './list.ts';
import type { Pins } from './lock.ts';

/**
 * A definition that differs from the lock file.
 *
 * It is that of a tool, or a server's instructions.
 */
export interface PinChange {
  /** Names this very definition: if the server changes it again, the id no longer fits. */
  id: string;
  server: string;
  /** Instructions are given as a definition with their text as its description. */
  kind: 'tool' | 'instructions';
  /** The tool's name in the toolbox. */
  name: string;
  /** Missing if the tool is new. */
  pinned?: ParsedDefinition;
  offered: ParsedDefinition;
  /** Lines for the person who decides. */
  readonly difference: string[];
}

export const equalJson = (a: unknown, b: unknown) => equal(a as Json, b as Json);

const idOf = (...parts: unknown[]) => sha256(canonical(parts as Json)).slice(0, 16);

export function toolChange(server: string, name: string, pins: Pins | undefined, listed: ListedTool): PinChange {
  const { definition: offered, display } = listed;
  const pinned = pins?.definitions.get(offered.name);
  const sameDisplay = equalJson(pins?.displays.get(offered.name) ?? {}, display);
  return {
    id: idOf(server, offered, display),
    server,
    kind: 'tool',
    name,
    pinned,
    offered,
    get difference() {
      const lines = equalJson(pinned, offered) ? [name] : definitionDifference(name, pinned, offered);
      if (!sameDisplay) lines.push(`  Its title and annotations are now ${JSON.stringify(display)}`);
      return lines.map(visibleLine);
    },
  };
}

function definitionDifference(name: string, pinned: ParsedDefinition | undefined, offered: ParsedDefinition) {
  const changes = diffTools(pinned ? [{ ...pinned, name }] : [], [{ ...offered, name }], { overMcp: true });
  const meaning =
    changes.length > 0 ? formatChanges(changes) : [name, '  It is written differently, and means the same.'];
  // A model reads all of a schema, also the parts that mean nothing to a diff.
  const texts = (['inputSchema', 'outputSchema'] as const)
    .filter((field) => offered[field] && !equal(pinned?.[field], offered[field]))
    .map((field) => `  Its ${field} is now ${JSON.stringify(offered[field])}`);
  return [...meaning, ...texts];
}

export function instructionsChange(server: string, pinned: string | undefined, offered: string): PinChange {
  const name = `the instructions of "${server}"`;
  const asDefinition = (description: string) => ({ name, description, inputSchema: {} });
  const marked = (mark: string, text = '') => (text ? text.split('\n').map((line) => `  ${mark} ${line}`) : []);
  return {
    id: idOf(server, offered),
    server,
    kind: 'instructions',
    name,
    pinned: pinned === undefined ? undefined : asDefinition(pinned),
    offered: asDefinition(offered),
    difference: [`The instructions of "${server}"`, ...marked('-', pinned), ...marked('+', offered)].map(visibleLine),
  };
}
