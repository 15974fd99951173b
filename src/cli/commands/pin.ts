import type { Command } from 'commander';
import type { PinChange } from '../../mcp/consume/pin-change.ts';
import type { McpTools } from '../../mcp/consume/source.ts';
import { visibleLine } from '../../schema/visible-text.ts';
import { gateOf } from '../../toolbox/types.ts';
import { commandLine } from '../next-steps.ts';
import { count, warn } from '../output.ts';
import { EXIT, type Session } from '../session.ts';

export function registerPin(program: Command, session: Session): void {
  const pin = program
    .command('pin')
    .description("show how the MCP servers' tools differ from the lock file")
    .addHelpText('after', '\nExit codes: 0 no tool differs, 1 some do, 2 a server could not be reached to tell.')
    .action(async () => {
      const sources = await pinnedSources(session);
      const changes = sources.flatMap((source) => source.changes);
      const unpinned = sources.flatMap((source) => source.unpinned);
      const unavailable = sources.flatMap((source) => source.unavailable);
      for (const { name, reason } of unavailable)
        warn(visibleLine(`error: Can't check the server "${name}". ${reason}`));
      if (unavailable.length > 0) session.exitCode = EXIT.couldNotRun;
      else if (changes.length > 0) session.exitCode = EXIT.findings;

      const accept = (some: PinChange[]) => commandLine(['pin', 'accept', ...some.map(({ id }) => id)], session);
      session.report({ changes, unpinned, unavailable }, () => [
        ...unpinned.flatMap(({ difference }) => difference),
        ...(unpinned.length > 0
          ? ['The lock file has none of these, so they are not passed on.', `  To accept them: ${accept(unpinned)}`, '']
          : []),
        ...changes.flatMap((change) => [...change.difference, `  To accept this: ${accept([change])}`, '']),
        ...(changes.length > 1 ? [`To accept them all: ${accept(changes)}`] : []),
        changes.length > 0
          ? `${count(changes.length, changes.every(({ kind }) => kind === 'tool') ? 'tool' : 'change')} set aside until accepted.`
          : `No ${unavailable.length > 0 ? 'other server' : 'tool'} differs from the lock file.`,
      ]);
    });

  pin
    .command('accept')
    .description('write changes that pin has shown to the lock file')
    .argument('<ids...>', 'their ids')
    .action(async (ids: string[]) => {
      const sources = await pinnedSources(session);
      const named = (source: McpTools) => [...source.changes, ...source.unpinned].filter(({ id }) => ids.includes(id));
      const changes = sources.flatMap(named);
      const unknown = ids.find((id) => !changes.some((change) => change.id === id));
      if (unknown !== undefined) {
        throw new Error(
          `No change has the id ${unknown}, so nothing was accepted. Run ${commandLine(['pin'], session)} again.`,
        );
      }
      for (const source of sources) source.accept(...named(source).map(({ id }) => id));
      const accepted = changes.map(({ name }) => name);
      session.report({ accepted }, () => accepted.map((name) => visibleLine(`Accepted ${name}.`)));
    });
}

async function pinnedSources(session: Session): Promise<McpTools[]> {
  const { toolbox, path } = await session.config();
  const sources = gateOf(toolbox).sources.filter((source): source is McpTools => Boolean((source as McpTools).lock));
  if (sources.length > 0) return sources;
  throw new Error(
    `${path} pins nothing. Give it a lock file: mcpTools(servers, { lock: new URL('mcp.lock.json', import.meta.url) }).`,
  );
}
