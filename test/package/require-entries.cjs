// Run by .ci/package in a folder where toolcrib and its optional peers are installed. Loads each entry point from CommonJS.
const assert = require('node:assert/strict');
const { createRequire } = require('node:module');
const { pathToFileURL } = require('node:url');

const requireThere = createRequire(`${process.cwd()}/`);
const entries = Object.keys(requireThere('toolcrib/package.json').exports)
  .filter((path) => !path.endsWith('.json'))
  .map((path) => `toolcrib${path.slice(1)}`);

async function main() {
  const canRequire = process.features.require_module;
  for (const entry of entries) {
    // `require` goes first, since a module that has been imported might be given out though it can't be required.
    const required = canRequire
      ? requireThere(entry)
      : assert.throws(() => requireThere(entry), { code: 'ERR_REQUIRE_ESM' });
    const imported = await import(pathToFileURL(requireThere.resolve(entry)));
    assert.ok(Object.keys(imported).length > 0, `${entry} exports nothing.`);
    if (canRequire) assert.deepEqual({ ...required }, { ...imported }, entry);
  }
  const how = canRequire ? 'require and import()' : 'import(), and require throws ERR_REQUIRE_ESM';
  console.log(`Node ${process.version}: ${entries.length} entry points load from CommonJS with ${how}.`);
}

main();
