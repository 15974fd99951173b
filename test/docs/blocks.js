const FENCED = /^```(.*)\n([\s\S]*?)^```$/gm;

/**
 * A page's fenced blocks. `kind` is what follows the opening fence, and `language` is its first word. `name` is the file
 * name in a comment on the first line, and `file` is where a block of code or data is saved, named or not.
 */
export function blocksOf(markdown) {
  return [...markdown.matchAll(FENCED)].map(([, kind, code], index) => {
    const [language] = kind.split(' ');
    if (!['ts', 'js', 'yaml', 'json'].includes(language)) return { kind, language, code };
    const name = /^(?:\/\/|#) ([\w./-]+\.\w+)\n/.exec(code)?.[1];
    return { kind, language, code, name, file: name ?? `example-${index}.${language}` };
  });
}

export const withoutBlocks = (markdown) => markdown.replace(FENCED, '');

/** The commands of a `console` block, each with the text that it prints. */
export function commandsOf({ code }) {
  return code
    .split(/^\$ /m)
    .slice(1)
    .map((part) => {
      const [, command, output] = /^((?:.*\\\n)*.*)\n([\s\S]*)$/.exec(part);
      return { command, output };
    });
}
