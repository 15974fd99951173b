// The time to import toolcrib follows the size of its core, and is longer if that file is not all ASCII.
import { minifySync } from 'rolldown/utils';

/** A Rolldown plugin. Lines stay, as do the names of functions and classes, so only private methods need the map. */
export const minifyCore = {
  name: 'minify-core',
  renderChunk(code, { name, fileName }) {
    if (name !== 'core') return null;
    const { errors, ...minified } = minifySync(fileName, code, {
      module: true,
      sourcemap: true,
      compress: false,
      mangle: { keepNames: true },
      codegen: { removeWhitespace: false, asciiOnly: true, comments: { annotation: true } },
    });
    if (errors.length > 0) this.error(errors[0].message);
    return minified;
  },
  // The core's map has its source, for debuggers and auditors. The other files can be read, and a copy would add 1 MB.
  generateBundle(_, files) {
    for (const file of Object.values(files)) {
      if (!file.fileName.endsWith('.map') || file.fileName.startsWith('core-')) continue;
      file.source = JSON.stringify({ ...JSON.parse(file.source), sourcesContent: undefined });
    }
  },
};
