import { expect, test } from 'vitest';
import { project } from '../support/cli.ts';
import { followPage } from './follow-page.js';

const follow = (...blocks) => followPage(blocks.map((block) => `\`\`\`${block}\n\`\`\`\n`).join('\n'), project());

test.each([
  ['a program that throws', ['js\nthrow new Error("Broken.");'], 'Broken.'],
  ['a program that prints something else', ['js\nconsole.log(1);', 'text output\n2'], 'The page shows'],
  ['output under a block that is not run', ['js no-run\nconsole.log(1);', 'text output\n1'], 'is not run'],
  ['a command that prints more than is shown', ['console\n$ echo a; echo b >&2\na'], 'The page shows'],
  ['a dot where the command prints a letter', ['console\n$ echo abc\na.c'], 'The page shows'],
  ['one placeholder for two words', ['console\n$ echo a b\n<id> <id>'], 'The page shows'],
  ['a console that does not start', ['console\n$ npx toolcrib console\nhttp://…'], 'did not match'],
])('%s fails the page', async (_, blocks, message) => {
  await expect(follow(...blocks)).rejects.toThrow(message);
});

test('a command sees the latest version of a file, and the word that a placeholder stood for', async () => {
  await follow('js\n// a.js\nfirst', 'js\n// a.js\nsecond', 'console\n$ cat a.js\n// …\n<word>\n$ echo <word>\nsecond');
});
