import { setImmediate } from 'node:timers/promises';
import { groupBy } from '../review/group-by.ts';
import { rulesOffFor } from '../review/lint/deferred.ts';
import type { Finding } from '../review/lint/finding.ts';
import { lintInSteps } from '../review/lint/lint-tools.ts';
import type { Toolbox } from '../toolbox/types.ts';
import { perList } from './catalog.ts';

/** Linting thousands of tools takes seconds, and the console may share its process with a server. */
const TURN_MS = 10;

const linted = perList(async (tools, toolbox: Toolbox) => {
  const findings = await inTurns(lintInSteps(tools, { off: rulesOffFor(toolbox), toolbox }));
  return groupBy(findings, ({ tool }) => tool);
});

/** The lint findings of each tool, by its name. Those on the set as a whole are under the empty name. */
export async function findingsIn(toolbox: Toolbox): Promise<(name: string) => Finding[]> {
  const findings = await linted(toolbox.tools({ all: true }), toolbox);
  return (name) => findings.get(name) ?? [];
}

async function inTurns<T>(steps: Generator<void, T>): Promise<T> {
  for (;;) {
    const end = performance.now() + TURN_MS;
    while (performance.now() < end) {
      const step = steps.next();
      if (step.done) return step.value;
    }
    await setImmediate();
  }
}
