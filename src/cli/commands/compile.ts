import { type Command, Option } from 'commander';
import { APIS, type Api, type Entry } from '../../dialect/entry.ts';
import { groupBy } from '../../review/group-by.ts';
import { visibleLine } from '../../schema/visible-text.ts';
import type { Note } from '../../toolbox/compile-tools.ts';
import { type DialectName, dialectOption, loadDialect } from '../options.ts';
import { count, table } from '../output.ts';
import { EXIT, type Session } from '../session.ts';

export function registerCompile(program: Command, session: Session): void {
  program
    .command('compile')
    .description('show what an API is sent for each tool, what was changed and why')
    .argument('[source]', 'the definitions (default: the config)')
    .addOption(new Option('--for <api>', 'the API').choices(APIS).makeOptionMandatory())
    .addOption(dialectOption())
    .action(async (name: string | undefined, options: { for: Api; dialect?: DialectName }) => {
      const source = await session.source(name);
      const { compileTools } = await import('../../toolbox/compile-tools.ts');
      const dialect = await loadDialect(options.dialect);
      const { tools, entries, notes: compileNotes } = compileTools(source.definitions, options.for, { dialect });
      const notes = compileNotes.concat(
        source.setAside.map(({ name, reason }) => ({ tool: name, pointer: '', code: 'set-aside', message: reason })),
      );
      if (notes.some((note) => note.code === 'set-aside')) session.exitCode = EXIT.findings;
      session.report({ api: options.for, tools, notes }, () => describe(entries, notes, options.for));
    });
}

function describe(entries: readonly Entry[], notes: readonly Note[], api: Api): string[] {
  const notesOf = groupBy(
    notes.filter(({ code }) => code !== 'set-aside'),
    ({ tool }) => tool,
  );
  const setAside = notes.filter(({ code }) => code === 'set-aside');
  const strict = entries.filter((entry) => entry.strict).length;
  return [
    ...entries.flatMap(({ name, strict }) =>
      section(`${name}: ${strict ? 'strict' : 'not strict'}`, notesOf.get(name) ?? []),
    ),
    ...setAside.flatMap((note) => section(`${note.tool}: set aside`, [note])),
    '',
    `${count(entries.length, 'tool')} for ${api}, ${strict} strict${setAside.length ? `; ${setAside.length} set aside` : ''}.`,
    'Add --json to see the definitions as they are sent.',
  ];
}

function section(heading: string, notes: readonly Note[]): string[] {
  const inOrder = [...groupBy(notes, ({ pointer }) => pointer).values()].flat();
  return [visibleLine(heading), ...table(inOrder.map(({ pointer, message }) => ['', pointer || '(root)', message]))];
}
