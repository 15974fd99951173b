import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { LARGE } from './documents.ts';

const ROUNDS = 7;
const TIMER = fileURLToPath(new URL('time-one.js', import.meta.url));
/** The fastest peer, and the next fastest. The fastest sends a `deepObject` list wrongly. */
const TARGETS = { '@ivotoby/openapi-mcp-server': 1, 'openapi-mcp-generator': 2 };
const OURS = ['toolcrib', 'toolcrib, and one search'];

export function checkSpeed() {
  let passes = true;
  for (const { name, file } of LARGE) {
    const runs = Object.fromEntries([...OURS, ...Object.keys(TARGETS)].map((contender) => [contender, []]));
    // Each run is a new process, as an app's start is. They take turns, so that the machine's load hits all alike.
    for (let round = 0; round < ROUNDS; round++) {
      for (const [contender, results] of Object.entries(runs)) {
        results.push(
          JSON.parse(execFileSync(process.execPath, ['--expose-gc', TIMER, contender, file], { stdio: 'pipe' })),
        );
      }
    }
    const median = (contender) => runs[contender].map(({ ms }) => ms).sort((a, b) => a - b)[ROUNDS >> 1];
    console.log(`${name}, from the parsed document: median CPU time of ${ROUNDS} new processes`);
    for (const [contender, [{ tools }]] of Object.entries(runs)) {
      const ratios = OURS.map((ours) => `${(median(contender) / median(ours)).toFixed(1)}x`).join(', ');
      console.log(
        `  ${contender}: ${tools} tools, ${median(contender).toFixed(0)} ms${contender in TARGETS ? ` (${ratios})` : ''}`,
      );
    }
    passes &&= Object.entries(TARGETS).every(([peer, factor]) => median(peer) >= factor * median(OURS[0]));
  }
  return passes;
}
