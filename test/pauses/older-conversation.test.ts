import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as toolcrib from 'toolcrib';
import { sqliteStore } from 'toolcrib/store';
import { scriptedModel } from 'toolcrib/testing';
import { expect, onTestFinished, test } from 'vitest';
import { project } from '../support/cli.ts';
import { travel } from '../support/stores.ts';
import { callOf, toolboxOf } from './fixtures/shop.js';

const fixture = (name) => readFileSync(new URL(`fixtures/${name}`, import.meta.url));

test('a conversation that 0.1.0 paused is kept over a prompt, resumed, and resumed again without a second mail', async () => {
  const { savedAt, pending, conversation } = JSON.parse(fixture('0.1.0.json'));
  travel(savedAt - Date.now());
  const ran = [];
  const toolbox = toolboxOf(
    toolcrib,
    sqliteStore(join(project({ 'crib.db': fixture('0.1.0.sqlite') }), 'crib.db')),
    ran,
  );
  onTestFinished(() => toolbox.close());
  const resume = (script, options) =>
    toolcrib.runLoop({
      toolbox,
      model: scriptedModel(script),
      caller: { id: 'ann', tenant: 'acme' },
      conversation,
      ...options,
    });

  expect(await resume(['Not yet.'], { prompt: 'Any news?', whileWaiting: 'keep' })).toMatchObject({
    status: 'paused',
    pending,
  });
  await toolbox.approvals.approve(pending[0].approvalId, { by: { id: 'sue' } });
  const script = [({ results }) => ({ calls: [callOf('mail', results.length)] }), 'Done.'];
  expect([await resume(script), await resume(script)]).toMatchObject([{ status: 'done' }, { status: 'paused' }]);
  expect(ran).toEqual(['refund 1', 'mail 2', 'mail 3']);
});
