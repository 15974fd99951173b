import { createToolbox, defineTool, LoopError, runLoop, toolContent } from 'toolcrib';
import { describe, expect, test } from 'vitest';
import { APIS, fakeApi, modelOver } from '../support/fake-api.ts';
import { ALLOW_WRITES, call, REVIEWER, saved, shop, statusesOf } from '../support/fake-shop.ts';

const ways = APIS.flatMap((api) => [false, true].map((stream) => ({ api, stream })));

describe.each(ways)('$api, stream: $stream', ({ api, stream }) => {
  const start = (fake, toolbox, options = {}) =>
    runLoop({ model: fake.model(), toolbox, stream, prompt: 'Help me.', ...options });
  const resume = (fake, toolbox, { conversation }, options = {}) =>
    runLoop({ model: fake.model(), toolbox, stream, conversation: saved(conversation), ...options });

  test('runs parallel calls, answers them in order and sums the usage', async () => {
    const { toolbox, ran } = shop();
    const fake = fakeApi(api, [
      { text: 'Looking…', calls: [call('get_order', 'A'), call('get_order', 'Ü😀')] },
      'Both shipped.',
    ]);
    const events = [];
    const result = await start(fake, toolbox, { system: 'Be brief.', onEvent: (event) => events.push(event) });

    expect(result).toMatchObject({ status: 'done', text: 'Both shipped.', steps: 2, pending: [] });
    expect(result.usage).toEqual({
      inputTokens: 20,
      outputTokens: 10,
      cacheReadTokens: api === 'ollama' ? 0 : 8,
      cacheWriteTokens: 0,
    });
    expect(ran).toEqual(['get_order A', 'get_order Ü😀']);
    expect(fake.texts()).toEqual(['get_order A ok', 'get_order Ü😀 ok']);
    expect(fake.requests[1].text).toContain('Be brief.');
    expect(saved(result.conversation)).toStrictEqual(result.conversation);

    const ofType = (type) => events.filter((event) => event.type === type);
    expect(
      ofType('text')
        .map(({ text }) => text)
        .join(''),
    ).toBe('Looking…Both shipped.');
    expect(ofType('call_start').map(({ id }) => id)).toEqual(stream ? ofType('result').map(({ id }) => id) : []);
    const second = ofType('call_delta').filter(({ id }) => id.endsWith(':1'));
    expect(second.map(({ value }) => value).join('')).toBe(stream ? 'Ü😀' : '');
  });

  test('works with no tools at all', async () => {
    expect(await start(fakeApi(api, ['Hello.']), createToolbox({ tools: [] }))).toMatchObject({
      status: 'done',
      text: 'Hello.',
    });
  });

  test('thinking-signatures-kept', async () => {
    const { toolbox } = shop();
    const turn = {
      id: 'r1',
      thinking: true,
      text: 'One moment.',
      calls: [call('refund_order', 'A', { id: 'a' }), call('get_order', 'B', { id: 'b' })],
    };
    const paused = await start(fakeApi(api, [turn]), toolbox, { system: 'Be brief.' });
    await toolbox.approvals.approve(paused.pending[0].approvalId, REVIEWER);
    const fake = fakeApi(api, ['Refunded.']);
    expect((await resume(fake, toolbox, paused)).status).toBe('done');

    // What the server says when it is asked the same again, without streaming.
    const original = fakeApi(api, [turn, turn]);
    let said = {};
    const fetch = async (url, init) => {
      const response = await original.fetch(url, init);
      said = await response.clone().json();
      return response;
    };
    await runLoop({ model: modelOver(api, fetch), toolbox, prompt: 'Help me.', system: 'Be brief.' });
    const { body } = fake.requests[0];
    const [echoed, expected] = {
      anthropic: () => [body.messages[1].content, said.content],
      'openai-responses': () => [body.input.slice(1, 5), said.output],
      'openai-chat': () => [body.messages[2], said.choices[0].message],
      gemini: () => [body.contents[1], said.candidates[0].content],
      bedrock: () => [body.messages[1], said.output.message],
      ollama: () => [body.messages[2], said.message],
    }[api]();
    expect(echoed).toEqual(expected);
  });

  test('bad-arguments-not-replayed', async () => {
    const { toolbox, ran } = shop({ rules: ALLOW_WRITES });
    const calls = [call('print_label', 'A'), { name: 'refund_order', args: '{"orderId":"B","note":"It was bro' }];
    const fake = fakeApi(api, [{ calls, stop: 'cut_off' }, 'Sorry.']);
    const cut = await start(fake, toolbox);
    expect(cut.status).toBe('cut_off');
    expect(statusesOf(cut)).toEqual(['not_run', 'not_run']);
    expect((await toolbox.audit.list()).length).toBe(2);

    expect((await resume(fake, toolbox, cut)).status).toBe('done');
    expect(ran).toEqual([]);
    expect(fake.calls().map(({ args }) => args)).toEqual([{ orderId: 'A' }, {}]);
    expect(fake.texts()).toEqual(Array(2).fill(expect.stringContaining('cut off')));
  });

  test('reused-or-missing-call-ids', async () => {
    const { toolbox, ran } = shop({ rules: ALLOW_WRITES });
    const label = (orderId, id) => call('print_label', orderId, { id });
    const fake = fakeApi(api, [
      { id: 'same', calls: [label('A', 'c0')] },
      { id: 'same', calls: [label('B', 'c0'), label('C', 'c0'), label('D', undefined)] },
      'Printed.',
    ]);
    expect((await start(fake, toolbox)).status).toBe('done');
    expect(ran).toEqual(['A', 'B', 'C', 'D'].map((id) => `print_label ${id}`));
    expect(new Set(fake.calls().map(({ id }) => id)).size).toBe(4);
    expect(fake.results()).toMatchObject(
      fake.calls().map(({ id, args }) => ({ id, text: `print_label ${args.orderId} ok` })),
    );
  });

  test('a call that is delivered twice in one turn runs once, and two equal calls run twice', async () => {
    const { toolbox, ran } = shop({ rules: ALLOW_WRITES });
    const calls = ['a', 'a', 'b'].map((id) => call('print_label', 'A', { id }));
    const fake = fakeApi(api, [{ calls }, 'Printed.']);
    await start(fake, toolbox);
    expect([ran.length, fake.results().map(({ id }) => id)]).toEqual([2, ['a', 'b']]);
  });

  // Unless it streams, the AWS client parses the arguments itself.
  test.runIf(api !== 'bedrock' || stream)('a repeated key is refused, not picked from', async () => {
    const { toolbox, ran } = shop();
    const calls = [{ name: 'get_order', args: { id: 1, orderId: 'B' } }, call('get_order', '}"input":{\\')];
    const fake = fakeApi(api, [{ calls }, 'Sorry.']);
    // Only text can hold such an object, so it is put into the response as text.
    const repeat = (text) => text.replace(/(\\?")id\1:1/, '$1orderId$1:$1A$1');
    const fetch = async (url, init) => {
      const response = await fake.fetch(url, init);
      return api === 'bedrock' ? response : new Response(repeat(await response.text()), response);
    };
    if (stream && !['gemini', 'ollama'].includes(api)) calls[0].args = '{"orderId":"A","orderId":"B"}';
    const result = await start(fake, toolbox, { model: modelOver(api, fetch) });
    expect([...statusesOf(result), ran.length]).toEqual(['invalid', 'ok', 1]);
    expect(fake.texts()[0]).toContain('appears twice');
  });

  test('orphan-call-in-history', async () => {
    const { toolbox, ran } = shop({ rules: ALLOW_WRITES });
    const calls = [call('print_label', 'A', { id: 'id_a' }), call('refund_order', 'B', { id: 'id_b' })];
    const fake = fakeApi(api, [{ text: 'On it.', calls }, 'I will check.']);
    const { conversation } = await start(fake, toolbox, { maxSteps: 1 });
    const [prompt] = conversation.messages;
    const last = conversation.messages.at(-1);
    const shared = api === 'gemini' ? last.parts : Array.isArray(last.content) && last.content;
    (shared || conversation.messages).pop();
    conversation.messages.push(prompt);

    expect((await resume(fake, toolbox, { conversation })).status).toBe('done');
    expect(fake.results()).toMatchObject([
      { id: 'id_a', text: 'print_label A ok' },
      { id: 'id_b', text: expect.stringMatching(/outcome of this call is unknown/) },
    ]);
    expect(ran).toHaveLength(2);
  });

  test('a made-up name and unreadable arguments leave a history that the API takes', async () => {
    const { toolbox, ran } = shop();
    const calls = [
      call('multi_tool_use.parallel', 'A'),
      { name: 'get_order', args: '[1' },
      { name: 'get_order', args: '' },
    ];
    const result = await start(fakeApi(api, [{ calls }, 'Sorry.']), toolbox);
    expect([result.status, ...statusesOf(result)]).toEqual(['done', 'unknown_tool', 'invalid', 'invalid']);
    expect(ran).toEqual([]);
  });

  test('an integer beyond 2^53 is refused, not rounded', async () => {
    const ran = [];
    const tool = defineTool({
      name: 'get_row',
      description: 'A row.',
      effect: 'read',
      inputSchema: { id: 'integer' },
      run: (args) => ran.push(args),
    });
    const fake = fakeApi(api, [{ calls: [{ name: 'get_row', args: '{"id":9007199254740993}' }] }, 'Sorry.']);
    expect(statusesOf(await start(fake, createToolbox({ tools: [tool] })))).toEqual(['invalid']);
    expect(ran).toEqual([]);
  });

  test('an image reaches the model', async () => {
    const image = { type: 'image', mimeType: 'image/png', data: 'iVBORw0KGgo=' };
    const { toolbox } = shop({
      handlers: { get_order: () => toolContent([{ type: 'text', text: 'The parcel:' }, image]) },
    });
    const fake = fakeApi(api, [{ calls: [call('get_order', 'A')] }, 'A box.']);
    await start(fake, toolbox);
    expect(fake.results()).toMatchObject([{ text: expect.stringContaining('The parcel:'), image: image.data }]);
  });

  test.each([
    ['a cut-off text', { text: 'It was', stop: 'cut_off' }, 'cut_off'],
    ['a cut in the middle of thinking', { thinking: true, stop: 'cut_off' }, 'cut_off'],
    ['a stop reason of the future', { calls: [call('get_order', 'A')], stop: 'SOMETHING_NEW' }, 'cut_off'],
    ...(api === 'ollama'
      ? []
      : [
          ['a refusal', { calls: [call('get_order', 'A')], stop: 'refused' }, 'refused'],
          ['an empty refusal', { stop: 'refused' }, 'refused'],
        ]),
  ])('after %s nothing has run, and the conversation goes on', async (_, turn, status) => {
    const { toolbox, ran } = shop();
    const fake = fakeApi(api, [turn, 'Next.', 'Next.']);
    const first = await start(fake, toolbox);
    expect(first.status).toBe(status);
    expect((await resume(fake, toolbox, first, { prompt: 'And now?' })).text).toBe('Next.');
    expect((await resume(fake, toolbox, first)).status).toBe('done');
    expect(ran).toEqual([]);
  });

  test("toolChoice 'none' holds even if the model calls a tool", async () => {
    const { toolbox, ran } = shop();
    const result = await start(fakeApi(api, [{ calls: [call('get_order', 'A')] }, 'Fine.']), toolbox, {
      toolChoice: 'none',
    });
    expect([result.status, ...statusesOf(result), ...ran]).toEqual(['done', 'not_run']);
  });

  test('the tools are the same bytes in every request, also of another toolbox', async () => {
    const [one, other] = [fakeApi(api, [{ calls: [call('get_order', 'A')] }, 'Done.']), fakeApi(api, ['Done.'])];
    await start(one, shop().toolbox);
    await start(other, shop().toolbox);
    expect(new Set([one.tools(0), one.tools(1), other.tools(0)].map((tools) => JSON.stringify(tools))).size).toBe(1);
  });

  if (!stream) return;

  test('a stream that breaks at any point runs nothing, and can be sent again', async () => {
    const { toolbox, ran } = shop({ rules: ALLOW_WRITES });
    // Chat's usage and Bedrock's come after the end of the response.
    const trailing = { 'openai-chat': 2, bedrock: 1 }[api] ?? 0;
    for (let kept = 0, total = Infinity; kept < total - trailing; kept++) {
      const edit = (chunks) => {
        total = chunks.length;
        return chunks.slice(0, kept);
      };
      const fake = fakeApi(api, [{ text: 'Yes.', calls: [call('print_label', 'A')], edit }, 'Sorry.']);
      const error = await start(fake, toolbox, { model: fake.model({ maxRetries: 0 }) }).catch((thrown) => thrown);
      expect(error).toBeInstanceOf(LoopError);
      expect((await resume(fake, toolbox, error)).status).toBe('done');
    }
    expect(ran).toEqual([]);
  });

  test('a stream reads the same a byte at a time', async () => {
    const edit = (chunks) =>
      [...Buffer.concat(chunks.map((chunk) => Buffer.from(chunk)))].map((byte) => Uint8Array.of(byte));
    const { toolbox, ran } = shop();
    const result = await start(
      fakeApi(api, [
        { calls: [call('get_order', '😀')], edit },
        { text: 'Ça va.', edit },
      ]),
      toolbox,
    );
    expect([result.text, ...ran]).toEqual(['Ça va.', 'get_order 😀']);
  });

  test('an abort in the middle of a stream returns at once', async () => {
    const { toolbox, ran } = shop();
    const controller = new AbortController();
    const fake = fakeApi(api, [
      {
        calls: [call('get_order', 'A')],
        edit: (chunks) => chunks.slice(0, api === 'openai-chat' ? -3 : api === 'bedrock' ? -2 : -1),
        hang: true,
      },
      'Hello.',
    ]);
    const onEvent = ({ type }) => type === 'call_start' && controller.abort();
    const aborted = await start(fake, toolbox, { signal: controller.signal, onEvent });
    expect([aborted.status, ...ran]).toEqual(['aborted']);
    expect((await resume(fake, toolbox, aborted)).status).toBe('done');
  });
});
