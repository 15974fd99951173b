// Judges that toolcrib's authors didn't write.
import { readFileSync } from 'node:fs';
import { createRequire, Module } from 'node:module';
import { isDeepStrictEqual } from 'node:util';
import { Validator } from '@cfworker/json-schema';
import { toStrictJsonSchema } from 'openai/lib/transform';
import { nodesOf } from './dialect-judge.ts';

/** `@cfworker/json-schema` on the schema, with the published quirks that it ignores spelt out. */
export function validatorOf(schema) {
  const spelt = JSON.parse(JSON.stringify(schema), (key, node) => {
    if (node?.nullable === true) return { anyOf: [{ ...node, nullable: undefined }, { type: 'null' }] };
    if (key === '' && Array.isArray(node.properties?.required)) return { ...node, required: node.properties.required };
    if (node?.exclusiveMinimum === true) return { ...node, minimum: undefined, exclusiveMinimum: node.minimum };
    return key === 'format' && node === 'url' ? undefined : node;
  });
  const draft = /draft-0[34]/.test(schema.$schema) ? '4' : /draft-0[67]/.test(schema.$schema) ? '7' : '2020-12';
  const validator = new Validator(JSON.parse(JSON.stringify(spelt)), draft);
  return (value) => validator.validate(value).valid;
}

/** Whether OpenAI's own converter finds nothing to change. */
export function passesOpenAIUnchanged(schema) {
  try {
    return isDeepStrictEqual(toStrictJsonSchema(schema), schema);
  } catch {
    return false;
  }
}

let xgrammar: { Grammar; Testings };

/** Compiles the schema with xgrammar, and tells of each value whether a model could write it. */
export async function grammarAccepts(schema, values) {
  if (!xgrammar) {
    // It is a UMD bundle that calls itself an ES module.
    const file = createRequire(import.meta.url).resolve('@mlc-ai/web-xgrammar');
    const bundle = new Module(file);
    // It would print a warning for each pattern that it reads loosely.
    bundle._compile(`const console = { log() {}, warn() {}, error() {} };${readFileSync(file, 'utf8')}`, file);
    xgrammar = bundle.exports;
  }
  const grammar = await xgrammar.Grammar.fromJSONSchema(JSON.stringify(schema));
  const verdicts = [];
  // It spells an enum member's slashes as \/, which is the same JSON.
  const members = new Set(nodesOf(schema).flatMap((node) => node.enum ?? [node.const]));
  const spell = (literal) => (members.has(JSON.parse(literal)) ? literal.replaceAll('/', '\\/') : literal);
  for (const value of values) {
    const text = JSON.stringify(value);
    const accepts = (spelling) => xgrammar.Testings.isGrammarAcceptString(grammar, spelling);
    verdicts.push((await accepts(text)) || (await accepts(text.replace(/"(?:[^"\\]|\\.)*"/g, spell))));
  }
  grammar.dispose();
  return verdicts;
}
