import { inspect } from 'node:util';
import { visibleLine, visibleText } from '../schema/visible-text.ts';

// All that the CLI prints passes through here, and so through `visibleText`.

/** Prints text, which may span lines, to standard output. */
export function print(text: string): void {
  process.stdout.write(`${visibleText(text)}\n`);
}

export function printJson(value: unknown): void {
  print(JSON.stringify(value, null, 2));
}

/** Prints text to standard error: errors, progress and questions. */
export function warn(text: string): void {
  process.stderr.write(`${visibleText(text)}\n`);
}

/** Streams output of any length at its reader's pace, and stops if the reader leaves. Only a terminal gets it escaped. */
export async function writeAll(chunks: AsyncIterable<string> | Iterable<string>): Promise<void> {
  for await (const chunk of chunks) {
    if (!(await writeText(chunk))) return;
  }
}

/** One piece of such output. Tells whether the reader took it. */
export function writeText(text: string): Promise<boolean> {
  return write(process.stdout, process.stdout.isTTY ? visibleText(text) : text);
}

/** Lines with aligned columns. A cell stays on its line. */
export function table(rows: readonly (readonly string[])[]): string[] {
  const cells = rows.map((row) => row.map(visibleLine));
  const widths: number[] = [];
  for (const row of cells) {
    for (const [i, cell] of row.entries()) widths[i] = Math.max(widths[i] ?? 0, cell.length);
  }
  return cells.map((row) => row.map((cell, i) => (i < row.length - 1 ? cell.padEnd(widths[i] ?? 0) : cell)).join('  '));
}

/** `1 tool`, `2 tools`. */
export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? '' : 's'}`;
}

/** An error's message, and with TOOLCRIB_DEBUG set, its stack and causes. */
export function describeError(error: unknown): string {
  return error instanceof Error && !process.env.TOOLCRIB_DEBUG ? error.message.trim() : inspect(error);
}

/** The same for an error as the record keeps it: as text, with its stack. */
export function describeRecorded(error: string): string {
  return process.env.TOOLCRIB_DEBUG ? error : (error.split(/\n\s+at /)[0] as string);
}

/** A reader that leaves early, such as `head`, is no error, and must not end a call halfway. */
export function ignoreClosedPipes(): void {
  for (const stream of [process.stdout, process.stderr]) {
    stream.on('error', (error: NodeJS.ErrnoException) => {
      if (error.code !== 'EPIPE') throw error;
    });
  }
}

/** Waits for slow readers: `process.exit` drops what a pipe has not yet taken. */
export async function flush(): Promise<void> {
  await Promise.all([write(process.stdout, ''), write(process.stderr, '')]);
}

function write(stream: NodeJS.WriteStream, text: string): Promise<boolean> {
  return new Promise((resolve) => stream.write(text, (error) => resolve(!error)));
}
