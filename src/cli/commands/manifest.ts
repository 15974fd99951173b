import { existsSync, writeFileSync } from 'node:fs';
import type { Command } from 'commander';
import type { Manifest } from '../../review/manifest/manifest.ts';
import { equal, isObject, type Json } from '../../schema/json.ts';
import { visibleLine, visibleText } from '../../schema/visible-text.ts';
import { print, warn } from '../output.ts';
import { EXIT, type Session } from '../session.ts';

export function registerManifest(program: Command, session: Session): void {
  program
    .command('manifest')
    .description('list all that the agent can do, for someone who reads no code')
    .argument('[source]', 'the definitions (default: the config)')
    .option('--out <file>', 'write it to a file: JSON if its name ends in .json, otherwise Markdown')
    .option('--check [file]', 'exit 1 if that file, or the one of --out, is missing or stale; nothing is written')
    .action(async (name: string | undefined, { out, check }: { out?: string; check?: string | true }) => {
      const file = typeof check === 'string' ? check : out;
      if (check && !file) throw new Error('Name the file to check: --check TOOLS.md');
      const { toolbox, definitions, setAside } = await session.source(name);
      const { manifestOf, SERVER_DOWN } = await import('../../review/manifest/manifest.ts');
      const { manifestMarkdown } = await import('../../review/manifest/markdown.ts');
      const manifest = manifestOf(toolbox ?? definitions, setAside);
      if (file && manifest.caveats.includes(SERVER_DOWN)) throw new Error(`${SERVER_DOWN} ${file} was left alone.`);

      const asJson = file ? /\.json$/i.test(file) : session.json;
      const text = asJson ? `${visibleText(JSON.stringify(manifest, null, 2))}\n` : manifestMarkdown(manifest);
      if (!file) return print(text.trimEnd());
      if (!check) {
        writeFileSync(file, text);
        return session.report({ file }, () => [`Wrote ${file}.`]);
      }
      const fault = await (asJson ? staleJson(file, manifest) : staleMarkdown(file, text));
      if (fault) session.exitCode = EXIT.findings;
      session.report({ file, stale: fault !== undefined, fault }, () => [fault ?? `${file} is up to date.`]);
      if (fault && !session.json) warn(`Renew it with --out ${file}, and review what changed.`);
    });
}

async function staleMarkdown(file: string, text: string): Promise<string | undefined> {
  if (!existsSync(file)) return `${file} is missing.`;
  const { readText } = await import('../../files/data-file.ts');
  const { ADVICE } = await import('../../review/manifest/policy-words.ts');
  // Git may have changed the line ends.
  const [kept = [], all = []] = [readText(file), text].map((each) => each.trimEnd().split(/\r?\n/));
  const advice = all.indexOf(`**${ADVICE}**`);
  const fresh = advice < 0 || kept[advice] === all[advice] ? all : all.toSpliced(advice, 2);
  const at = (kept.length > fresh.length ? kept : fresh).findIndex((_, i) => kept[i] !== fresh[i]);
  if (at < 0) return undefined;
  return [`${file} is stale from line ${at + 1}:`, `- ${kept[at] ?? ''}`, `+ ${fresh[at] ?? ''}`]
    .map(visibleLine)
    .join('\n');
}

async function staleJson(file: string, manifest: Manifest): Promise<string | undefined> {
  if (!existsSync(file)) return `${file} is missing.`;
  const { parseDataFile } = await import('../../files/data-file.ts');
  const { value } = parseDataFile(file);
  if (isObject(value) && Number(value.version) > manifest.version) {
    throw new Error(`${file} has format version ${value.version}, which is newer than this toolcrib. Upgrade it.`);
  }
  const { ADVICE } = await import('../../review/manifest/policy-words.ts');
  const withoutAdvice = { ...manifest, caveats: manifest.caveats.filter((caveat) => caveat !== ADVICE) };
  return [manifest, withoutAdvice].some((each) => equal(value, each as unknown as Json))
    ? undefined
    : `${file} is stale.`;
}
