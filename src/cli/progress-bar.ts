const WIDTH = 30;
const LOG_EVERY_MS = 15_000;

export interface ProgressBar {
  advance(steps?: number): void;
  clear(): void;
}

/** A bar on standard error. Where that is no terminal, as in CI, it is a line now and then. */
export function progressBar(total: number): ProgressBar {
  const { stderr } = process;
  let done = 0;
  let lastLogged = Date.now();
  function draw(): void {
    const bar = `[${'#'.repeat(Math.floor((WIDTH * done) / total)).padEnd(WIDTH, '.')}] ${done}/${total}`;
    if (stderr.isTTY) stderr.write(`\r${bar}`);
    else if (Date.now() - lastLogged >= LOG_EVERY_MS) {
      lastLogged = Date.now();
      stderr.write(`${bar}\n`);
    }
  }
  draw();
  return {
    advance(steps = 1) {
      done += steps;
      draw();
    },
    clear() {
      if (stderr.isTTY) stderr.write('\r\x1b[K');
    },
  };
}
