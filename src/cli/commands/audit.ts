import { readFileSync, writeFileSync } from 'node:fs';
import { type Command, Option } from 'commander';
import { clip } from '../../schema/rule-text.ts';
import { visibleLine } from '../../schema/visible-text.ts';
import {
  type AuditFilter,
  type AuditRecord,
  type Checkpoint,
  RECORD_KINDS,
  RECORD_OUTCOMES,
} from '../../store/record.ts';
import { parseCount } from '../options.ts';
import { count, table, writeAll } from '../output.ts';
import { EXIT, type Session } from '../session.ts';
import { registerFollow } from './audit-follow.ts';
import { registerRemovals } from './audit-remove.ts';

type FilterOptions = Omit<AuditFilter, 'conversationId'> & { conversation?: string };

const CHUNK_LENGTH = 65_536;

export function registerAudit(program: Command, session: Session): void {
  const audit = program.command('audit').description('read, verify, export or erase the record of calls');

  withFilters(audit.command('list', { isDefault: true }))
    .description('show the latest records, oldest first')
    .option('--limit <count>', 'how many', parseCount, 50)
    .action(async ({ limit, ...options }: FilterOptions & { limit: number }) => {
      const records = (await (await session.toolbox()).audit.list({ ...filterOf(options), limit })).reverse();
      const heading = ['SEQ', 'TIME', 'CALLER', 'OUTCOME', 'RULE', 'CALL'];
      session.report(records, () => (records.length === 0 ? ['No records.'] : table([heading, ...records.map(rowOf)])));
    });

  audit
    .command('verify')
    .description('check that no record was edited, removed or reordered')
    .option('--checkpoint <file>', 'also check that the chain still holds this saved checkpoint')
    .option('--save <file>', 'if the chain is sound, save its end here as a checkpoint')
    .action(async (options: { checkpoint?: string; save?: string }) => {
      const checkpoint = options.checkpoint === undefined ? undefined : readCheckpoint(options.checkpoint);
      const found = await (await session.toolbox()).audit.verify({ checkpoint });
      if (!found.ok) session.exitCode = EXIT.findings;
      else if (options.save) writeFileSync(options.save, `${JSON.stringify({ version: 1, ...found.checkpoint })}\n`);
      session.report(found, () => [
        found.ok
          ? `The chain is sound: ${count(found.records, 'record')}, ending in ${found.checkpoint.hash}.`
          : `${found.pruned ? "The checkpoint can't be checked" : 'The chain is broken'}. ${found.problem}`,
        ...(found.dropped > 0 ? [`${count(found.dropped, 'older record')} had been dropped.`] : []),
        ...found.erasures.map(({ seq, time, by, reason, records }) =>
          visibleLine(
            `Record ${seq}: ${by} erased data of ${count(records, 'record')} at ${time}. ${reason ?? ''}`,
          ).trim(),
        ),
      ]);
    });

  registerFollow(audit, withFilters(audit.command('follow')), session);

  withFilters(audit.command('export'))
    .description('write every matching record to standard output, oldest first')
    .addOption(new Option('--format <format>').choices(['jsonl', 'csv']).default('jsonl'))
    .action(async ({ format, ...options }: FilterOptions & { format: 'jsonl' | 'csv' }) => {
      await writeAll(inChunks((await session.toolbox()).audit.export({ ...filterOf(options), format })));
    });

  registerRemovals(audit, session);
}

function withFilters(command: Command): Command {
  return command
    .option('--caller <id>', 'only records of this caller')
    .option('--tenant <id>', 'only records of this tenant')
    .option('--tool <name>', 'only records of this tool')
    .addOption(new Option('--outcome <outcome>').choices(RECORD_OUTCOMES))
    .addOption(new Option('--kind <kind>').choices(RECORD_KINDS))
    .option('--conversation <id>', 'only records of this conversation')
    .option('--since <time>', 'from this time on, such as 2027-01-31 or 2027-01-31T09:00:00Z')
    .option('--until <time>', 'up to this time');
}

function filterOf({ conversation, ...filter }: FilterOptions): AuditFilter {
  return { ...filter, conversationId: conversation };
}

function rowOf({
  seq,
  time,
  caller,
  kind,
  outcome,
  approver,
  replayed,
  rule,
  tool,
  args,
  editedArgs,
  erased,
}: AuditRecord): string[] {
  const note =
    kind === 'decision' ? ` by ${approver ?? caller}` : kind === 'late' ? ' (late)' : replayed ? ' (replay)' : '';
  const shown = editedArgs ?? args;
  return [
    String(seq),
    time,
    erased && caller === '' ? '(erased)' : caller,
    outcome + note,
    rule ?? '-',
    kind === 'erasure' || kind === 'prune' ? '-' : `${tool}(${shown ? clip(JSON.stringify(shown), 80) : '…'})`,
  ];
}

function readCheckpoint(file: string): Checkpoint {
  try {
    const { version = 1, seq, hash } = JSON.parse(readFileSync(file, 'utf8'));
    if (version !== 1) throw new Error(`It has format version ${version}. Upgrade toolcrib.`);
    return { seq, hash };
  } catch (cause) {
    throw new Error(`Can't read the checkpoint ${file}: ${(cause as Error).message}`, { cause });
  }
}

/** One write for many lines. */
async function* inChunks(lines: AsyncIterable<string>): AsyncGenerator<string> {
  let chunk = '';
  for await (const line of lines) {
    chunk += line;
    if (chunk.length < CHUNK_LENGTH) continue;
    yield chunk;
    chunk = '';
  }
  yield chunk;
}
