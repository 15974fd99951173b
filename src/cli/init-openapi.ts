import { dirname, relative, sep } from 'node:path';
import { parseDataFile } from '../files/data-file.ts';
import { readDefinitions } from '../openapi/definitions.ts';
import { ApiDocument, listOr, objectOr, textOr } from '../openapi/document.ts';
import type { OperationInfo } from '../openapi/operations.ts';
import type { JsonObject } from '../schema/json.ts';
import { DATABASE, STATE_FOLDER } from './state-folder.ts';

/** With more tools than this, models choose worse, and each request grows costly. */
const MOST_TOOLS_SENT = 40;
/** No name under `.invalid` resolves, so nothing is sent until the user has chosen a server. */
const NO_SERVER = 'https://api.example.invalid';

export interface Starter {
  config: string;
  policy: string;
  /** What the user must know before the first call. */
  summary: string[];
}

/** A config and a policy for an API description. Text from the document enters them only as quoted strings. */
export function starterFor(documentPath: string, configPath: string, policyName: string): Starter {
  const document = new ApiDocument(parseDataFile(documentPath).value, documentPath);
  const { definitions, setAside } = readDefinitions(document);
  if (!definitions.length) throw new Error(`${documentPath} has no usable operation. ${setAside[0]?.reason ?? ''}`);
  const writes = definitions
    .filter(({ definition }) => definition.effect === 'write')
    .map(({ operation }) => operation.info);
  const server = serverOf(document);
  const credentials = credentialsLine(document);
  const beside = (path: string) =>
    `new URL(${quote(`./${path.split(sep).map(encodeURIComponent).join('/')}`)}, import.meta.url)`;

  // Valid as TypeScript and as JavaScript.
  const config = `import { createToolbox } from 'toolcrib';
import { openapiTools } from 'toolcrib/openapi';
import { loadPolicy } from 'toolcrib/policy';
import { sqliteStore } from 'toolcrib/store';

const tools = await openapiTools(${beside(relative(dirname(configPath), documentPath))}, {
  // Every request goes here, with your credentials.
  baseURL: process.env.API_BASE_URL ?? ${quote(server ?? NO_SERVER)},
${credentials ? `  ${credentials},\n` : ''}  // include: ['names', 'or_globs_*'], // the operations to offer; all by default
  // reads: ['search_*'], // operations that change nothing, though they are not GET or HEAD
});

// Import this toolbox in your app, and the app and the CLI share one record.
export default createToolbox({
  tools,
${definitions.length > MOST_TOOLS_SENT ? '  deferred: true, // the model searches for the tools that it needs\n' : ''}  policy: loadPolicy(${beside(policyName)}),
  store: sqliteStore(new URL('${STATE_FOLDER}/${DATABASE}', import.meta.url)),
});
`;
  const summary = [
    `Tools: ${definitions.length}. Writes, which ask for approval: ${writes.length}. Set aside: ${setAside.length}.`,
    server
      ? `Requests will go to ${server}, which the document names. Check that you trust it, or set API_BASE_URL.`
      : 'The document names no server. Set API_BASE_URL, or edit baseURL in the config.',
    ...(credentials ? ["Put the API's credential in API_TOKEN."] : []),
  ];
  return { config, policy: policyFor(writes), summary };
}

/** A string literal in JavaScript and in YAML, on one line, with nothing hidden in it. */
function quote(text: string): string {
  const escaped = JSON.stringify(text).replace(
    /[^ -~]/g,
    (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
  return /['\\]/.test(escaped) ? escaped : `'${text}'`;
}

function serverOf({ root, isSwagger }: ApiDocument): string | undefined {
  const { url, variables } = objectOr(listOr(root.servers)[0]);
  const schemes = listOr(root.schemes);
  const scheme = schemes.includes('http') && !schemes.includes('https') ? 'http' : 'https';
  const address = isSwagger
    ? textOr(root.host) && `${scheme}://${textOr(root.host)}${textOr(root.basePath)}`
    : textOr(url).replace(/\{([^{}]*)\}/g, (whole, name) =>
        String(objectOr(objectOr(variables)[name]).default ?? whole),
      );
  if (!/^https?:\/\/[^{}]+$/i.test(address) || !URL.canParse(address)) return undefined;
  const { origin, pathname } = new URL(address);
  return origin + pathname.replace(/\/$/, '');
}

/** The option that sends API_TOKEN as the document's first way of signing in asks. */
function credentialsLine(document: ApiDocument): string | undefined {
  const { securityDefinitions, components, security } = document.root;
  const schemes = objectOr(securityDefinitions ?? objectOr(components).securitySchemes);
  const [name] = [...Object.keys(objectOr(listOr(security)[0])), ...Object.keys(schemes)];
  if (name === undefined) return undefined;
  const { type, scheme, in: location, name: key }: JsonObject = document.follow(schemes[name]);
  const token = 'process.env.API_TOKEN';
  const after = (start: string) => `${token} && ${quote(start)} + ${token}`;
  if (type === 'apiKey' && location === 'cookie') return `headers: () => ({ Cookie: ${after(`${textOr(key)}=`)} })`;
  if (type === 'apiKey')
    return `${location === 'query' ? 'query' : 'headers'}: () => ({ ${quote(textOr(key))}: ${token} })`;
  const isBasic = type === 'basic' || textOr(scheme).toLowerCase() === 'basic';
  const value = isBasic ? `${token} && 'Basic ' + btoa(${token}) /* user:password */` : after('Bearer ');
  return `headers: () => ({ Authorization: ${value} })`;
}

function policyFor(writes: readonly OperationInfo[]): string {
  const rule = (name: string, operations: readonly OperationInfo[]) =>
    operations.length
      ? [
          `  - name: ${name}`,
          '    action: ask',
          '    tools:',
          ...operations.map(
            ({ name, method, path }) => `      - ${quote(name)} # ${method} ${path.replace(/[^ -~]/g, '?')}`,
          ),
        ]
      : [];
  const rules = [
    ...rule(
      'deletions',
      writes.filter(({ method }) => method === 'DELETE'),
    ),
    ...rule(
      'other-writes',
      writes.filter(({ method }) => method !== 'DELETE'),
    ),
  ];
  return `# Reads run, and each write waits for a person's approval.
# To let a write run unasked, move it to a rule with "action: allow", perhaps with "when: args.body.amount <= 50".
# To hide a tool from the model, move it to a rule with "action: deny".
version: 1
rules:${rules.length ? `\n${rules.join('\n')}` : ' []'}
limits:
  - { name: calls-per-minute, tools: '*', max: 120, every: 1m }
`;
}
