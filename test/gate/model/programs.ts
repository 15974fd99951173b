// The console and the command line, as functions of a toolbox.
import { createConsole } from 'toolcrib/console';
import { expect } from 'vitest';
import { addCommands, createProgram } from '../../../src/cli/program.ts';
import { Session } from '../../../src/cli/session.ts';
import { request } from '../../console/site.ts';

/** Sends the console's HTTP handler one request, as its app would. A refusal is given as its `httpStatus`. */
export async function askConsole(toolbox, visitor, action, input) {
  const { fetch } = createConsole({ toolbox, authenticate: () => visitor });
  const response = await fetch(request('http://localhost/', action, input));
  return response.ok ? response.json() : { httpStatus: response.status };
}

/**
 * Runs a command line through the real program, and gives what `--json` prints. The program runs in this process, so
 * that it shares the test's clock and a memory store: `toolbox` stands for its config, and `signal` for Ctrl-C.
 */
export async function runCommand(toolbox, words, flags = {}, signal = undefined) {
  const program = createProgram();
  const printed = [];
  const session = Object.defineProperties(new Session(() => program.opts()), {
    config: { value: async () => ({ toolbox }) },
    signal: { value: signal },
    report: { value: (data) => printed.push(JSON.parse(JSON.stringify(data))) },
  });
  addCommands(program, session);
  const options = Object.entries(flags).flatMap(([name, value]) => {
    if (value === undefined || value === false) return [];
    return value === true ? `--${name}` : [`--${name}`, typeof value === 'string' ? value : JSON.stringify(value)];
  });
  await program.parseAsync([...words, ...options, '--json'], { from: 'user' });
  const [result] = printed;
  expect(session.exitCode).toBe(result.ok === false || (result.status ?? 'ok') !== 'ok' ? 1 : 0);
  return result;
}
