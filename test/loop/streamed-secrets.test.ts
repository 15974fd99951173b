import { createToolbox, runLoop } from 'toolcrib';
import { scriptedModel } from 'toolcrib/testing';
import { expect, test } from 'vitest';
import { spyTool } from '../support/stores.ts';

/** What `call_delta` shows of a call that the model writes one character at a time. */
async function streamed(args, { properties, caller } = {}) {
  const inputSchema = {
    type: 'object',
    properties: { path: { type: 'string' }, body: { type: 'string' }, ...properties },
  };
  const script = scriptedModel([{ calls: [{ name: 'post', arguments: JSON.stringify(args) }] }, 'Done.']);
  function send(request) {
    const callText = (index, text) => {
      for (const character of text) request.listener.callText(index, character);
    };
    return script.send({ ...request, listener: { ...request.listener, callText } });
  }
  let shown = '';
  const onEvent = ({ type, value }) => {
    if (type === 'call_delta') shown += value;
  };
  const toolbox = createToolbox({ tools: [spyTool('post', 'read', { inputSchema })] });
  await runLoop({ toolbox, model: { ...script, send }, caller, prompt: 'Go.', stream: true, onEvent });
  return shown;
}

test.each([
  ['JSON with no secret', { body: '{"user":"ann"}', path: '/in' }, {}, '{"user":"ann"}/in'],
  ['a secret field of JSON text', { body: '{"password" : "hunter2"}', path: '/hunter2' }, {}, '{"password" '],
  ['one in a string of JSON text', { body: '["{\\"token\\":\\"hunter2\\"}"]' }, {}, '["{\\"token\\"'],
  ['a stray key with the name of a secret', { body: 'Hi.', api_key: 'hunter2', path: '/hunter2' }, {}, 'Hi.'],
  ["the caller's token", { path: '/?t=ya29.SECRET' }, { caller: { id: 'ann', token: 'ya29.SECRET' } }, '/?t=ya29.'],
  [
    'a tool whose schema marks a secret',
    { path: '/in' },
    { properties: { code: { type: 'string', writeOnly: true } } },
    '',
  ],
])('of %s, call_delta shows only what comes before the secret', async (_, args, options, shown) => {
  expect(await streamed(args, options)).toBe(shown);
});
