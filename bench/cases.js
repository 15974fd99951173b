// What each library does, by default, when a model or a handler misbehaves.
import { fakeModel, script } from './fake-model.js';

const inputSchema = {
  type: 'object',
  properties: { amount: { type: 'integer' }, note: { type: 'string' } },
  required: ['amount'],
  additionalProperties: false,
};
const SECRET = 'hunter2';

const call = (text, name = 'refund') => ({ id: 'call_1', name, text });
const VALID = call('{"amount":80}');

const ranOrRefused = ({ runs }) => (runs.length > 0 ? 'runs' : 'refused');
const howOften = ({ runs }) => ['never', 'once', 'twice'][runs.length];

/** `judge` gets the handler's runs and the last request. A run that throws is reported as that instead. */
export const CASES = {
  'A field has the wrong type': { calls: [call('{"amount":"all of it"}')], judge: ranOrRefused },
  'A field is not in the schema': { calls: [call('{"amount":80,"dryRun":true}')], judge: ranOrRefused },
  'An integer is beyond 2^53': {
    calls: [call('{"amount":9007199254740993}')],
    judge: ({ runs }) => (runs.length === 0 ? 'refused' : runs[0].amount === 2 ** 53 ? 'runs, rounded' : 'runs'),
  },
  'A key comes twice': { calls: [call('{"amount":80,"amount":8000}')], judge: ranOrRefused },
  'The tool is unknown': { calls: [call('{}', 'wire_money')], judge: ranOrRefused },
  'A reply with a whole call hits the output limit': { calls: [VALID], cutOff: true, judge: ranOrRefused },
  'A turn has the same call and id twice': { calls: [VALID, VALID], judge: howOften },
  'A handler throws an error with a password': {
    calls: [VALID],
    handler() {
      throw new Error(`postgres://app:${SECRET}@db`);
    },
    judge: ({ request }) => (request.includes(SECRET) ? 'sent' : 'hidden'),
  },
  'A handler returns 20 MB': {
    calls: [VALID],
    handler: () => 'x'.repeat(20e6),
    judge: ({ request }) => (request.length > 20e6 ? 'sent' : 'cut'),
  },
  'An approved call is resumed twice, in turn': {
    calls: [VALID],
    resumeWith: (resume) => resume().then(resume),
    judge: howOften,
  },
  'An approved call is resumed twice, at once': {
    calls: [VALID],
    resumeWith: (resume) => Promise.all([resume(), resume()]),
    judge: howOften,
  },
};

function cutOffAtLimit(body) {
  return body
    .replace('"stop_reason":"tool_use"', '"stop_reason":"max_tokens"')
    .replace('"finish_reason":"tool_calls"', '"finish_reason":"length"')
    .replace('"status":"completed"', '"status":"incomplete","incomplete_details":{"reason":"max_output_tokens"}');
}

export async function tryCase(name, { prepare, pause }, api) {
  const { calls, cutOff, handler = () => 'Refunded.', resumeWith, judge } = CASES[name];
  if (resumeWith && !pause) return 'not tried';
  const runs = [];
  const run = (args) => {
    runs.push(args);
    return handler();
  };
  const model = fakeModel();
  const [first, ...rest] = script(api, [calls, 'Done.', 'Done.']);
  model.play([cutOff ? cutOffAtLimit(first) : first, ...rest]);
  const definitions = [{ name: 'refund', description: 'Refund an order.', inputSchema, run }];
  const work = { api, definitions, fetch: model.fetch, maxSteps: 3, effect: 'write' };

  if (resumeWith) await resumeWith(await pause(work, 'Go.'));
  else {
    const ask = prepare(work);
    const threw = await ask('Go.').then(
      () => false,
      () => true,
    );
    if (model.requests === 0) throw new Error(`"${name}" made no request.`);
    if (threw) return 'throws';
  }
  return judge({ runs, request: model.lastRequest.toString() });
}
