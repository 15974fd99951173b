import type { Command, Option } from 'commander';
import { addCommands, createProgram, EPILOGUE } from '../../src/cli/program.ts';
import { Session } from '../../src/cli/session.ts';
import { anchorOf, blocks, code, groupBy, page, table } from './markdown.ts';

const sentence = (text: string) => text && `${text[0].toUpperCase()}${text.slice(1).replace(/\.?$/, '.')}`;

const pathOf = (command: Command): string =>
  command.parent?.parent ? `${pathOf(command.parent)} ${command.name()}` : command.name();

const withSubcommands = (command: Command): Command[] => [command, ...command.commands.flatMap(withSubcommands)];

function meaningOf({ description, argChoices, defaultValue, mandatory }: Option): string {
  const hasDefault = ['string', 'number'].includes(typeof defaultValue);
  return [
    sentence(description),
    argChoices && `Takes ${argChoices.map(code).join(', ')}.`,
    hasDefault && `Default: ${code(defaultValue)}.`,
    mandatory && 'Required.',
  ]
    .filter(Boolean)
    .join(' ');
}

/** The commands and flags of the commander program. A flag that commands share is described under the first. */
export function cliPage(): string {
  const program = createProgram();
  addCommands(program, new Session(() => ({})));
  const commands = withSubcommands(program);
  const homeOf = (option: Option) =>
    commands.find(({ options }) => options.some((o) => o.flags === option.flags && meaningOf(o) === meaningOf(option)));

  function flagsOf(command: Command): string {
    const byHome = groupBy([...command.options], homeOf);
    const shared = [...byHome]
      .filter(([home]) => home !== command)
      .map(([home, options]) => {
        const flags = options.map(({ long }) => code(long)).join(', ');
        return `${flags} of [${pathOf(home)}](#${anchorOf(pathOf(home))})`;
      });
    const rows = [
      ...command.registeredArguments.flatMap((argument) =>
        argument.description ? [[code(argument.name()), sentence(argument.description)]] : [],
      ),
      ...(byHome.get(command) ?? []).map((option) => [code(option.flags.replace(' <', '=<')), meaningOf(option)]),
    ];
    return blocks(table(['Argument', 'Meaning'], rows), shared.length > 0 && `Also ${shared.join('; ')}.`);
  }

  function sectionOf(command: Command): string {
    const operands = command.usage().replace(/\[(options|command)\] ?/g, '');
    return blocks(
      `${command.parent === program ? '##' : '###'} ${pathOf(command)}`,
      `${operands && `${code(`${command.name()} ${operands.trim()}`)}: `}${sentence(command.description())}`,
      flagsOf(command),
    );
  }

  return page(
    'Commands',
    EPILOGUE.trim(),
    'Every command takes these:',
    flagsOf(program),
    ...commands.slice(1).map(sectionOf),
  );
}
