import { userInfo } from 'node:os';
import type { Toolbox } from '../toolbox/types.ts';
import type { Config } from './config.ts';
import { findConfig } from './find-config.ts';
import { print, printJson } from './output.ts';
import type { Source } from './source.ts';

export const EXIT = { fine: 0, findings: 1, couldNotRun: 2 } as const;

/** The person at the terminal, as an approver. Not the caller of `call` and `run`. */
export const OPERATOR = {
  id: `operator:${process.env.USER || userName()}`,
  operator: true,
} as const;

export interface GlobalOptions {
  config?: string;
  json?: boolean;
}

/** What one run of the CLI has opened, and how it will end. A command that can't run throws. */
export class Session {
  exitCode: (typeof EXIT)[keyof typeof EXIT] = EXIT.fine;
  readonly #options: () => GlobalOptions;
  readonly #closers: (() => unknown)[] = [];
  #stop?: AbortController;

  constructor(options: () => GlobalOptions) {
    this.#options = options;
  }

  get json(): boolean {
    return this.#options().json === true;
  }

  /** The path given with `--config`, if any. */
  get configOption(): string | undefined {
    return this.#options().config;
  }

  /** Loads the config, to call its tools or read its record. */
  async config(): Promise<Config> {
    const { loadConfig, refuseSecondDatabase } = await import('./config.ts');
    const config = await loadConfig(this.configOption ?? findConfig());
    this.onClose(() => config.toolbox.close());
    refuseSecondDatabase(config);
    return config;
  }

  async toolbox(): Promise<Toolbox> {
    return (await this.config()).toolbox;
  }

  /** Reads the definitions of a SOURCE, or with none, of the config. */
  async source(name?: string): Promise<Source> {
    const { openSource } = await import('./source.ts');
    const source = await openSource(name ?? this.configOption ?? findConfig());
    this.onClose(() => source.close?.());
    return source;
  }

  /** Prints the command's result: `data` under `--json`, otherwise `lines`. */
  report(data: unknown, lines: () => readonly string[]): void {
    if (this.json) printJson(data);
    else print(lines().join('\n'));
  }

  /** From the first use on, Ctrl-C or SIGTERM aborts this signal instead of ending the process. A second one ends it. */
  get signal(): AbortSignal {
    if (!this.#stop) {
      const stop = new AbortController();
      for (const name of ['SIGINT', 'SIGTERM']) process.once(name, () => stop.abort());
      this.#stop = stop;
    }
    return this.#stop.signal;
  }

  /** Resolves on Ctrl-C or SIGTERM. The process ends when an action returns, so a server awaits this. */
  stopped(): Promise<void> {
    const { signal } = this;
    return new Promise((resolve) => (signal.aborted ? resolve() : signal.addEventListener('abort', () => resolve())));
  }

  /** Runs `closer` before the process ends, also after an error. The last one added runs first. */
  onClose(closer: () => unknown): void {
    this.#closers.push(closer);
  }

  async close(): Promise<void> {
    const closer = this.#closers.pop();
    if (!closer) return;
    try {
      await closer();
    } finally {
      await this.close();
    }
  }
}

function userName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container may run as a user id that has no name.
    return String(process.getuid?.());
  }
}
