import { type Command, InvalidArgumentError } from 'commander';
import { CHANGE_KINDS, type Change, type ChangeKind, formatChanges } from '../../review/diff/change.ts';
import { count } from '../output.ts';
import { EXIT, type Session } from '../session.ts';
import type { Source } from '../source.ts';

export function registerDiff(program: Command, session: Session): void {
  program
    .command('diff')
    .description('compare two sets of definitions by meaning, and class each change')
    .argument('<old>', 'a source')
    .argument('<new>', 'a source')
    .option('--fail-on <kinds>', `exit 1 only for these: ${CHANGE_KINDS.join(', ')}, or none`, parseKinds)
    .action(async (oldName: string, newName: string, { failOn = CHANGE_KINDS }: { failOn?: readonly ChangeKind[] }) => {
      const changes = await compare(await session.source(oldName), await session.source(newName));
      if (changes.some(({ kind }) => failOn.includes(kind))) session.exitCode = EXIT.findings;
      session.report({ changes }, () =>
        changes.length ? [...formatChanges(changes), '', summarise(changes)] : ['No differences.'],
      );
    });
}

async function compare(before: Source, after: Source): Promise<Change[]> {
  const { diffTools } = await import('../../review/diff/diff-tools.ts');
  const sources = [before, after];
  const unknown = sources.flatMap((source) =>
    source.setAside.map(({ name, reason }): Change => {
      const message = `${source.name} has set it aside, so it was not compared. ${reason}`;
      return { tool: name, kind: 'undecided', path: '', message };
    }),
  );
  const skipped = new Set(unknown.map(({ tool }) => tool));
  const known = ({ definitions }: Source) => definitions.filter(({ name }) => !skipped.has(name));
  const overMcp = sources.some((source) => !source.positionOf && !source.toolbox);
  return [
    ...diffTools(known(before), overMcp ? known(after) : withEffectsFrom(before, known(after)), { overMcp }),
    ...unknown,
  ];
}

/** A file may leave `effect` to the code that binds it. When it is compared with a config, a missing effect is no change. */
function withEffectsFrom({ toolbox, definitions }: Source, tools: Source['definitions']): Source['definitions'] {
  if (!toolbox) return tools;
  const effects = new Map(definitions.map(({ name, effect }) => [name, effect]));
  return tools.map((tool) =>
    tool.effect || tool.readOnlyHint !== undefined ? tool : { ...tool, effect: effects.get(tool.name) },
  );
}

function parseKinds(text: string, earlier: readonly ChangeKind[] = []): ChangeKind[] {
  const names = text === 'none' ? [] : text.split(',').map((name) => name.trim());
  const kinds = CHANGE_KINDS.filter((kind) => names.includes(kind));
  if (kinds.length < new Set(names).size) {
    throw new InvalidArgumentError(`Expected none, or some of ${CHANGE_KINDS.join(', ')}, with commas between.`);
  }
  // What is undecided may be breaking.
  return [...earlier, ...kinds, ...(kinds.includes('breaking') ? ['undecided' as const] : [])];
}

function summarise(changes: readonly Change[]): string {
  const counts = CHANGE_KINDS.flatMap((kind) => {
    const amount = changes.filter((change) => change.kind === kind).length;
    return amount ? `${amount} ${kind === 'power' ? 'more power' : kind}` : [];
  });
  const tools = new Set(changes.map(({ tool }) => tool)).size;
  return `${count(changes.length, 'change')} in ${count(tools, 'tool')}: ${counts.join(', ')}.`;
}
