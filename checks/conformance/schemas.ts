// Compiles each published tool, and each hard schema with an object root, for all six APIs. For each it checks that the API would
// accept the result, that valid arguments come back exactly from `encode` and `decode`, and that invalid ones are refused.
//
// No hosted API is asked. The judge of what an API accepts shares no code with the compiler, but follows the same documentation.
// Instances are the benchmark's own and seeded samples, sorted into valid and invalid by @cfworker/json-schema. For a few schemas
// there is no valid one to try. Strict schemas must also pass OpenAI's `toStrictJsonSchema` unchanged, and compile in xgrammar.
//
// Known misses: four published tools are broken (two have a `$ref` to nothing, one has an object for a `type`, and one accepts no
// value), and one hard schema has an instance with an integer beyond 2^53. xgrammar 0.1.27 refuses some fractions that are within
// their bounds, such as 0.5 for `minimum: 0`.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { compileTools } from 'toolcrib';
import { judgeTools, nodesOf } from '../../test/support/dialect-judge.ts';
import { grammarAccepts, passesOpenAIUnchanged, validatorOf } from '../../test/support/oracles.ts';
import { mutated, sampleValue, seeded } from '../../test/support/sample-values.ts';
import { percent, servers } from './corpus.ts';

const APIS = ['anthropic', 'openai-responses', 'openai-chat', 'gemini', 'bedrock', 'ollama'];
const SAMPLES = 12;
const isObject = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);

/** The published instances, and more from a sampler, sorted by an independent validator. */
export function instancesOf(schema, tests, seed) {
  const sorted = { valid: [], invalid: [], accepts: undefined };
  for (const { valid, data } of tests) if (!valid || isObject(data)) sorted[valid ? 'valid' : 'invalid'].push(data);
  try {
    const random = seeded(seed);
    const accepts = validatorOf(schema);
    const samples = Array.from({ length: SAMPLES }, () => sampleValue({ ...schema, type: 'object' }, random)).filter(
      isObject,
    );
    for (const value of samples) if (accepts(value)) sorted.valid.push(value);
    for (const value of samples.map((sample) => mutated(sample, random)))
      if (!accepts(value)) sorted.invalid.push(value);
    sorted.accepts = accepts;
  } catch {
    // The oracle can't read this schema, so only the published instances judge it.
  }
  return sorted;
}

/** One tool, compiled alone for one API. */
export function tryTool(tool, { valid, invalid, accepts }, api) {
  const compiled = compileTools([tool], api);
  const [entry] = compiled.entries;
  const result = { entry, notes: compiled.notes, faults: [], strays: 0, leaks: 0, encoded: [] };
  if (!entry)
    return { ...result, faults: compiled.notes.map(({ pointer, message }) => `set aside at ${pointer}: ${message}`) };
  result.faults.push(...judgeTools(api, compiled.tools));
  const fitsWire = validatorOf(entry.schema);
  for (const value of valid) {
    try {
      const call = compiled.encode(tool.name, value);
      const decoded = compiled.decode({ name: call.name, arguments: JSON.stringify(call.arguments) });
      if (!fitsWire(call.arguments))
        result.faults.push(`doesn't fit the wire schema: ${JSON.stringify(call.arguments)}`);
      else if (!isDeepStrictEqual(decoded.args, value))
        result.faults.push(`comes back changed: ${decoded.error ?? JSON.stringify(value)}`);
      else result.encoded.push(call.arguments);
    } catch (error) {
      // The first line is a heading, and the last names a page.
      const wrong = error.message.split('\n').slice(1, -1);
      if (wrong.length && wrong.every((line) => /unknown field|may be more/.test(line))) result.strays++;
      else result.faults.push(`refused: ${error.message}`);
    }
  }
  const random = seeded(1);
  const fromWire = Array.from({ length: SAMPLES }, () => sampleValue(entry.schema, random));
  for (const value of [...invalid, ...fromWire, ...result.encoded.map((args) => mutated(args, random))]) {
    const { ok, args } = compiled.decode({ name: entry.wireName, arguments: JSON.stringify(value) });
    const wrong = ok && (invalid.some((bad) => isDeepStrictEqual(bad, args)) || (accepts && !accepts(args)));
    if (wrong) result.faults.push(`an invalid value passes: ${JSON.stringify(args)}`);
    if (wrong) result.leaks++;
  }
  return result;
}

async function checkSet(title, items, targets, verbose) {
  const count = new Proxy({}, { get: (counts, name) => counts[name] ?? 0 });
  for (const [i, { id, tool, tests = [] }] of items.entries()) {
    const instances = instancesOf(tool.inputSchema, tests, i);
    const results = Object.fromEntries(APIS.map((api) => [api, tryTool(tool, instances, api)]));
    const { anthropic, 'openai-responses': openai } = results;
    const faults = APIS.flatMap((api) => results[api].faults.map((fault) => `${api}: ${fault}`));
    if (faults.length) console.log(`  missed ${id}: ${faults[0].slice(0, verbose ? 600 : 160)}`);
    else count.sound++;
    count.valid += instances.valid.length;
    count.invalid += instances.invalid.length;
    count.untried += Number(!openai.encoded.length);
    count.strays += openai.strays;
    count.originalSize += JSON.stringify(tool.inputSchema).length;
    for (const [api, { entry, notes, leaks }] of Object.entries(results)) {
      count.leaks += leaks;
      count[`size ${api}`] += JSON.stringify(entry?.schema ?? tool.inputSchema).length;
      count[`text ${api}`] += Number(notes.some(({ code }) => code === 'json-text'));
      count[`strict ${api}`] += Number(!faults.length && entry.strict);
    }
    if (openai.entry?.strict && !passesOpenAIUnchanged(openai.entry.schema)) {
      console.log(`  toStrictJsonSchema objects to ${id}`);
      count.objections++;
    }
    for (const { entry, encoded } of [openai, anthropic].filter(({ entry }) => entry?.strict)) {
      const verdicts = await grammarAccepts(entry.schema, encoded).catch(() => undefined);
      count.grammars++;
      count.compiled += Number(!!verdicts);
      count.written += verdicts?.length ?? 0;
      count.accepted += verdicts?.filter(Boolean).length ?? 0;
      const refused = encoded.filter((_, i) => verdicts?.[i] === false);
      if (refused.length)
        count.fractions += (await grammarAccepts(withoutNumberBounds(entry.schema), refused)).filter(Boolean).length;
      if (verbose && !verdicts?.every(Boolean))
        console.log(
          `  xgrammar, ${id}: ${verdicts ? JSON.stringify(encoded[verdicts.indexOf(false)]).slice(0, 300) : 'no grammar'}`,
        );
    }
  }
  const { length } = items;
  const growth = Object.fromEntries(APIS.map((api) => [api, count[`size ${api}`] / count.originalSize]));
  console.log(`${title}, each compiled alone
  acceptable to all six APIs, and the round trip holds: ${percent(count.sound, length)}
  and strict on OpenAI: ${percent(count['strict openai-responses'], length)}
  and strict on Anthropic: ${percent(count['strict anthropic'], length)}
  instances: ${count.valid} valid, of which ${count.strays} have a stray key; ${count.invalid} invalid; ${count.untried} tools had no valid one
  invalid instances that reach a handler: ${count.leaks}
  with JSON text somewhere: OpenAI ${percent(count['text openai-responses'], length)}, Anthropic ${percent(count['text anthropic'], length)}
  wire size: ${APIS.map((api) => `${api} ${growth[api].toFixed(2)}x`).join(', ')}
  strict schemas that toStrictJsonSchema changes or refuses: ${count.objections}
  xgrammar compiles ${percent(count.compiled, count.grammars)} of strict schemas, and accepts ${percent(count.accepted, count.written)} of their encoded values
  of the rest, it accepts ${count.fractions} once bounds on non-integers are taken out`);
  return (
    count.sound / length >= targets.sound &&
    count['strict openai-responses'] / length >= targets.openai &&
    count['strict anthropic'] / length >= targets.anthropic &&
    Math.max(...Object.values(growth)) <= targets.growth &&
    count.leaks + count.objections === 0 &&
    count.compiled === count.grammars &&
    count.accepted + count.fractions === count.written
  );
}

/** xgrammar refuses some fractions that are within their bounds, such as 0.5 for `minimum: 0`. */
function withoutNumberBounds(schema) {
  const copy = structuredClone(schema);
  for (const node of nodesOf(copy).filter(({ type }) => [type].flat().includes('number'))) {
    for (const keyword of ['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum']) delete node[keyword];
  }
  return copy;
}

function hasObjectRoot(schema) {
  const root =
    schema.$ref
      ?.split('/')
      .slice(1)
      .reduce((node, step) => node?.[step], schema) ?? schema;
  return root.type === undefined || [root.type].flat().includes('object');
}

export async function checkSchemas(corpus, verbose) {
  const lists = servers(corpus);
  const published = lists.flatMap(({ file, tools }) => tools.map((tool) => ({ id: `${file} ${tool.name}`, tool })));
  const hard = readFileSync(join(corpus, 'schemas.jsonl'), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
    .filter(({ schema }) => hasObjectRoot(schema))
    .map(({ id, schema, tests }) => ({ id, tests, tool: { name: 'tool', description: id, inputSchema: schema } }));

  const passes = [
    await checkSet(
      'Published tools',
      published,
      { sound: 0.998, openai: 0.995, anthropic: 0.99, growth: 1.25 },
      verbose,
    ),
    await checkSet(
      'Hard schemas with an object root',
      hard,
      { sound: 0.99, openai: 0.97, anthropic: 0.85, growth: Infinity },
      verbose,
    ),
  ];
  const together = lists.map(({ tools }) => compileTools(tools, 'anthropic'));
  const refused = together.filter(({ tools }) => judgeTools('anthropic', tools).length).length;
  const strict = together.flatMap(({ entries }) => entries).filter((entry) => entry.strict).length;
  console.log(
    `Each server's list compiled together: ${percent(strict, published.length)} strict on Anthropic, ${refused} lists refused`,
  );
  return passes.every(Boolean) && !refused;
}
