import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { problemsOf } from '../../src/schema/problems.ts';
import { readSchema } from '../../src/schema/schema.ts';
import { readJson } from './corpus.ts';

const DRAFTS = {
  'draft2020-12': 'https://json-schema.org/draft/2020-12/schema',
  'draft2019-09': 'https://json-schema.org/draft/2019-09/schema',
  draft7: 'http://json-schema.org/draft-07/schema#',
  draft4: 'http://json-schema.org/draft-04/schema#',
};

const jsonFiles = (folder) => readdirSync(folder, { recursive: true }).filter((file) => file.endsWith('.json'));

/** The required cases of the official suite, on the validator alone: no stray-key check, and formats unchecked. */
export function checkValidator(corpus) {
  const suite = join(corpus, 'json-schema-test-suite');
  const remotes = jsonFiles(join(suite, 'remotes')).map((file) => [
    `http://localhost:1234/${file}`,
    readJson(join(suite, 'remotes', file)),
  ]);
  const metaschemas = ['node_modules/ajv/dist/refs', 'node_modules/ajv-draft-04/dist/refs']
    .flatMap((folder) => jsonFiles(folder).map((file) => readJson(join(folder, file))))
    .map((schema) => [(schema.$id ?? schema.id).replace(/#$/, ''), schema]);
  const documents = Object.fromEntries([...remotes, ...metaschemas]);

  let passes = true;
  for (const [draft, $schema] of Object.entries(DRAFTS)) {
    const misses = [];
    let total = 0;
    for (const file of jsonFiles(join(suite, 'tests', draft)).filter((name) => !name.includes('optional'))) {
      for (const { description, schema, tests } of readJson(join(suite, 'tests', draft, file))) {
        const json = typeof schema === 'boolean' ? { allOf: [schema] } : { $schema, ...schema };
        for (const test of tests) {
          total++;
          try {
            const valid = !problemsOf(
              readSchema(json, { role: 'result', skipFormat: () => true, documents }),
              test.data,
            ).length;
            if (valid !== test.valid) misses.push(`${file}: ${description}: ${test.description}`);
          } catch (error) {
            misses.push(`${file}: ${description}: ${error.message}`);
          }
        }
      }
    }
    console.log(`Official suite, ${draft}: ${total - misses.length}/${total}`);
    for (const miss of misses) console.log(`  missed ${miss}`);
    if (draft.startsWith('draft20') && misses.length) passes = false;
  }
  return passes;
}
