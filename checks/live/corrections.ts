// Whether a model can act on our error texts. Each case starts from a wrong call that is made up for the model.
//
// SmolLM2-1.7B-Instruct added a missing string in 9 of 12 cases after `"query" is required, as a string`. After `query: missing,
// expected a string` it sent "missing" as the query every time. It corrected 7 of 10 other mistakes.
import { createToolbox, defineTool, type JsonObject, runLoop } from 'toolcrib';
import { modelOf, type Server } from './server.ts';

interface Correction {
  name: string;
  properties: JsonObject;
  prompt: string;
  wrong: JsonObject;
  /** Matches the JSON of the arguments, if they are right. */
  right: RegExp;
}

const text = { type: 'string' };
const integer = { type: 'integer' };

const missing = (name: string, field: string, rightFor: Record<string, RegExp>): Correction[] =>
  Object.entries(rightFor).map(([prompt, right]) => ({
    name,
    properties: { [field]: text },
    prompt,
    wrong: {},
    right,
  }));

const CORRECTIONS: Correction[] = [
  ...missing('search_contacts', 'query', {
    'How do I reach Maria?': /maria/i,
    'Who do I know at the bakery?': /bakery/i,
    'I need a plumber.': /plumb/i,
    'Is my dentist in there?': /dentist/i,
  }),
  ...missing('freeze_card', 'reason', {
    'Somebody took my wallet.': /wallet|stol|theft|lost/i,
    'I am abroad until May, so lock my card.': /abroad|travel/i,
    'I do not know these charges.': /charge|fraud/i,
    'The cash machine kept my card.': /machine|atm|kept/i,
  }),
  ...missing('add_note', 'text', {
    'The roof leaks again.': /roof/i,
    'We are out of coffee.': /coffee/i,
    'Do not let me forget the keys.': /keys/i,
    'Tuesday is a holiday.': /tuesday/i,
  }),
  ...[
    { prompt: 'Find the Miller file.', wrong: { query: '' }, right: /miller/i },
    { prompt: 'Where is the lease?', wrong: { query: null }, right: /lease/i },
    { prompt: 'Look up 4711.', wrong: { query: 4711 }, right: /4711/ },
    { prompt: 'Show me the budget.', wrong: { query: 'budget', sort: 'date' }, right: /budget/i },
  ].map((rest) => ({ name: 'search_files', properties: { query: { ...text, minLength: 1 } }, ...rest })),
  ...[
    { prompt: 'Book a table for four.', wrong: { guests: 'four' }, right: /:4}/ },
    { prompt: 'Book a table for 6.', wrong: { people: 6 }, right: /:6}/ },
    { prompt: 'Book a table for two.', wrong: { guests: 0 }, right: /:2}/ },
  ].map((rest) => ({ name: 'book_table', properties: { guests: { ...integer, minimum: 1 } }, ...rest })),
  ...[
    { prompt: 'Make it as urgent as can be.', wrong: { level: 'urgent' }, right: /high/ },
    { prompt: 'This hardly matters.', wrong: { level: 1 }, right: /low/ },
    { prompt: 'Put it in the middle.', wrong: { levl: 'normal' }, right: /normal/ },
  ].map((rest) => ({ name: 'set_priority', properties: { level: { enum: ['low', 'normal', 'high'] } }, ...rest })),
];

/** Counts the calls that are right after one error. It speaks Chat Completions. */
export async function runCorrections(server: Server, { verbose }: { verbose: boolean }): Promise<void> {
  let corrected = 0;
  for (const { name, properties, prompt, wrong, right } of CORRECTIONS) {
    const inputSchema = { type: 'object', properties, required: Object.keys(properties) };
    const description = `${name.replace('_', ' ')}.`;
    const toolbox = createToolbox({
      tools: [defineTool({ name, description, effect: 'read', inputSchema, run: (args) => args })],
    });
    const call = { id: 'call_1', type: 'function', function: { name, arguments: JSON.stringify(wrong) } };
    const first = [{ choices: [{ finish_reason: 'tool_calls', message: { role: 'assistant', tool_calls: [call] } }] }];
    const model = modelOf(server, 'openai-chat', {
      fetch: async (url, init) => {
        if (first.length) return Response.json(first.pop());
        return fetch(url, {
          ...init,
          body: JSON.stringify({ ...JSON.parse(init.body as string), tool_choice: 'required' }),
        });
      },
    });
    const [error, second] = (await runLoop({ model, toolbox, prompt, maxSteps: 2, stream: false })).outcomes;
    const isRight = second?.status === 'ok' && right.test(second.text);
    corrected += Number(isRight);
    if (verbose) console.log(JSON.stringify({ prompt, error: error?.text, then: second?.text, isRight }));
  }
  console.log(`Right after one error: ${corrected} of ${CORRECTIONS.length}.`);
}
