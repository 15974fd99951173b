// Judges that toolcrib's authors didn't write.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { compileFunction } from 'node:vm';
import { Validator } from '@cfworker/json-schema';
import { toStrictJsonSchema } from 'openai/lib/transform';

/** `@cfworker/json-schema` on the schema, with OpenAPI's `nullable` spelt out, since it ignores that. */
export function validatorOf(schema) {
  const spelt = JSON.parse(JSON.stringify(schema), (key, node) => {
    if (node?.nullable === true) return { anyOf: [{ ...node, nullable: undefined }, { type: 'null' }] };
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
    const require = createRequire(import.meta.url);
    const file = require.resolve('@mlc-ai/web-xgrammar');
    const loaded = {};
    const names = ['exports', 'module', 'require', '__filename', '__dirname'];
    compileFunction(readFileSync(file, 'utf8'), names)(loaded, {}, require, file, dirname(file));
    xgrammar = loaded;
  }
  const grammar = await xgrammar.Grammar.fromJSONSchema(JSON.stringify(schema));
  const verdicts = [];
  for (const value of values) verdicts.push(await xgrammar.Testings.isGrammarAcceptString(grammar, JSON.stringify(value)));
  grammar.dispose();
  return verdicts;
}
