// What each API refuses in a list of tools, from its documentation and from reports of its errors.
// It shares nothing with the compiler that it judges.

const FORMATS = ['date-time', 'time', 'date', 'duration', 'email', 'hostname', 'ipv4', 'ipv6', 'uuid'];
const CORE = [
  'type',
  'description',
  'title',
  'properties',
  'required',
  'additionalProperties',
  'items',
  'enum',
  'const',
  'anyOf',
  '$ref',
  '$defs',
  'definitions',
];
const ANTHROPIC_STRICT = [...CORE, 'allOf', 'default', 'format', 'pattern', 'minItems'];
const OPENAI_STRICT = [
  ...CORE,
  'format',
  'pattern',
  'minimum',
  'maximum',
  'exclusiveMinimum',
  'exclusiveMaximum',
  'multipleOf',
  'minItems',
  'maxItems',
];
const OLLAMA_KEPT = ['type', 'description', 'enum', 'anyOf', 'properties', 'required', 'items'];
const TYPES = ['string', 'number', 'integer', 'boolean', 'array', 'object', 'null'];
const LOOKAROUND = /(?<!\\)\(\?<?[=!]/;

const typesOf = (node) => [node.type ?? []].flat();
const membersOf = (node) => node.enum ?? ('const' in node ? [node.const] : []);
const isObject = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);

function childrenOf(node) {
  return [
    ...Object.values(node.properties ?? {}),
    ...Object.values(node.patternProperties ?? {}),
    ...['anyOf', 'oneOf', 'allOf', 'prefixItems', 'items', 'additionalProperties', 'not'].flatMap(
      (keyword) => node[keyword] ?? [],
    ),
  ].filter(isObject);
}

/** Every subschema as written, each definition once. */
export function nodesOf(root) {
  const nodes = [root, ...Object.values(root.$defs ?? {}), ...Object.values(root.definitions ?? {})];
  for (const node of nodes) nodes.push(...childrenOf(node));
  return nodes;
}

function target(root, ref) {
  if (!ref.startsWith('#')) return undefined;
  return ref
    .split('/')
    .slice(1)
    .reduce((node, step) => node?.[decodeURIComponent(step)], root);
}

/** Folds a schema with its references followed. A reference back into itself counts as `onLoop`. */
function fold(root, combine, onLoop, children = childrenOf) {
  const done = new Map();
  const visit = (node) => {
    if (!done.has(node)) {
      done.set(node, onLoop);
      const referred = node.$ref && target(root, node.$ref);
      done.set(node, combine(node, (referred ? [referred] : children(node)).map(visit)));
    }
    return done.get(node);
  };
  return visit(root);
}

const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const depthOf = (root) =>
  fold(root, (node, parts) => Math.max(0, ...parts) + (node.properties || node.items ? 1 : 0), 0);
const loops = (root, children) => fold(root, (_, parts) => parts.includes(true), true, children);

function judgeAnywhere(root, refuse) {
  if (root?.type !== 'object') refuse("schema must have type 'object'");
  if (['anyOf', 'oneOf', 'allOf', 'enum', 'const', 'not'].some((keyword) => keyword in root)) {
    refuse('does not support oneOf, allOf, or anyOf at the top level');
  }
  for (const node of nodesOf(root)) {
    if (node.$ref && !target(root, node.$ref)) refuse(`unresolved reference ${node.$ref}`);
    const valid =
      typesOf(node).every((type) => TYPES.includes(type)) &&
      new Set(typesOf(node)).size === typesOf(node).length &&
      !Array.isArray(node.items) &&
      typeof node.exclusiveMinimum !== 'boolean' &&
      typeof node.exclusiveMaximum !== 'boolean' &&
      (node.required === undefined || Array.isArray(node.required)) &&
      node.enum?.length !== 0 &&
      node.anyOf?.length !== 0;
    if (!valid) refuse('JSON schema is invalid');
  }
}

function judgeClosed(node, allowed, formats, refuse) {
  for (const keyword of Object.keys(node)) if (!allowed.includes(keyword)) refuse(`'${keyword}' is not permitted`);
  if (!node.type && !node.anyOf && !node.$ref && !node.allOf) refuse("schema must have a 'type' key");
  if (typesOf(node).includes('object') && node.additionalProperties !== false)
    refuse("'additionalProperties' must be false");
  if (typesOf(node).includes('array') && !isObject(node.items)) refuse('array schema missing items');
  if (node.format && !formats.includes(node.format)) refuse(`format '${node.format}' is not supported`);
  if (membersOf(node).some((member) => typeof member === 'object' && member !== null))
    refuse('enum members must be scalars');
}

function judgeAnthropic(tools, refuse) {
  const strict = tools.filter((tool) => tool.strict);
  for (const { schema, strict } of tools) {
    for (const node of nodesOf(schema)) {
      if (Object.keys(node.properties ?? {}).some((key) => !/^[a-zA-Z0-9_.-]{1,64}$/.test(key)))
        refuse('Property keys should match pattern');
      if (!strict) continue;
      judgeClosed(node, ANTHROPIC_STRICT, [...FORMATS, 'uri'], refuse);
      if (node.minItems > 1) refuse("'minItems' values other than 0 or 1 are not supported");
      if (node.enum && Array.isArray(node.type)) refuse('Enum value does not match declared type');
      if (node.anyOf && Object.keys(node).some((key) => !['anyOf', 'description', 'title', 'default'].includes(key))) {
        refuse('only annotations may stand beside anyOf');
      }
      const pattern = (node.pattern ?? '').replaceAll('\\\\', '');
      if (LOOKAROUND.test(pattern) || /\\[1-9bB]|\{\d*,?\d{4,}\}/.test(pattern))
        refuse('Unsupported regex feature in pattern field');
    }
    if (strict && loops(schema)) refuse('Recursive schemas are not supported');
  }
  const total = (count) => sum(strict.map(({ schema }) => fold(schema, (node, parts) => count(node) + sum(parts), 0)));
  if (strict.length > 20) refuse('Too many strict tools');
  if (total((node) => Object.keys(node.properties ?? {}).filter((key) => !node.required?.includes(key)).length) > 24) {
    refuse('Schemas contain too many optional parameters');
  }
  if (total((node) => (node.anyOf || Array.isArray(node.type) ? 1 : 0)) > 16)
    refuse('Schemas contain too many parameters with union types');
}

function judgeOpenAI(tools, refuse) {
  for (const { schema, strict } of tools) {
    const nodes = nodesOf(schema);
    for (const node of nodes) {
      if (typesOf(node).includes('array') && !node.items) refuse('array schema missing items');
      if (typesOf(node).includes('object') && !node.properties) refuse('object schema missing properties');
      if (LOOKAROUND.test(node.pattern ?? '')) refuse('regex lookaround is not supported');
      if (!strict) continue;
      judgeClosed(node, OPENAI_STRICT, FORMATS, refuse);
      const keys = Object.keys(node.properties ?? {});
      if (keys.length !== (node.required ?? []).length || keys.some((key) => !node.required.includes(key))) {
        refuse("'required' must include every key in properties");
      }
      if (node.$ref && Object.keys(node).length > 1) refuse('$ref cannot have keywords');
      if (membersOf(node).some((member) => /["\n]/.test(member))) refuse('is not allowed in string literals');
      if (node.enum?.length > 250 && node.enum.join('').length > 15_000) refuse('enum is too long');
    }
    if (!strict) continue;
    const keys = nodes.flatMap((node) => Object.keys(node.properties ?? {}));
    const members = nodes.flatMap(membersOf);
    if (keys.length > 5000) refuse('too many properties');
    if (members.length > 1000) refuse('too many enum values');
    if ([...keys, ...members, ...Object.keys(schema.$defs ?? {})].join('').length > 120_000)
      refuse('too many characters');
    if (depthOf(schema) > 10) refuse('more than 10 levels of nesting');
  }
}

function judgeGemini(tools, refuse) {
  const unavoidable = (node) =>
    [
      ...(node.required ?? []).map((key) => node.properties?.[key]),
      ...(node.anyOf ?? []),
      ...(node.minItems > 0 ? [node.items, ...(node.prefixItems ?? [])] : []),
    ].filter(isObject);
  for (const { schema } of tools) {
    for (const node of nodesOf(schema)) {
      if (node.required?.some((key) => !Object.hasOwn(node.properties ?? {}, key)))
        refuse('requires unspecified property');
      if (LOOKAROUND.test(node.pattern ?? '')) refuse('regex lookaround is not supported');
    }
    for (const start of [schema, ...Object.values(schema.$defs ?? {})]) {
      const reached = new Set(unavoidable(start));
      for (const node of reached)
        for (const next of node.$ref ? [target(schema, node.$ref)] : unavoidable(node)) reached.add(next);
      if (reached.has(start))
        refuse('ref loops are only supported if they include optional properties or possibly empty arrays');
    }
    if (depthOf(schema) > 32) refuse('maximum allowed nesting depth');
  }
}

/** Ollama refuses nothing. It drops keywords in silence, which is as bad where they held structure. */
function judgeOllama(tools, refuse) {
  for (const node of tools.flatMap(({ schema }) => nodesOf(schema))) {
    const harmless = (keyword) => keyword === 'additionalProperties' && typeof node[keyword] === 'boolean';
    for (const keyword of Object.keys(node))
      if (!OLLAMA_KEPT.includes(keyword) && !harmless(keyword)) refuse(`'${keyword}' is dropped`);
  }
}

const chatTool = ({ function: tool }) => ({ ...tool, schema: tool.parameters });
const PLAIN_NAME = /^[a-zA-Z0-9_-]{1,64}$/;
const APIS = {
  anthropic: { read: (tool) => ({ ...tool, schema: tool.input_schema }), judge: judgeAnthropic },
  bedrock: {
    read: ({ toolSpec }) => (toolSpec ? { ...toolSpec, schema: toolSpec.inputSchema.json } : []),
    judge: judgeAnthropic,
  },
  'openai-responses': { read: (tool) => ({ ...tool, schema: tool.parameters }), judge: judgeOpenAI },
  'openai-chat': { read: chatTool, judge: judgeOpenAI, maxTools: 128 },
  gemini: {
    read: ({ functionDeclarations }) =>
      functionDeclarations.map((tool) => ({ ...tool, schema: tool.parametersJsonSchema })),
    judge: judgeGemini,
    name: /^[a-zA-Z_][a-zA-Z0-9_.:-]{0,127}$/,
    maxTools: 512,
  },
  ollama: { read: chatTool, judge: judgeOllama },
};

/** The messages with which the API would refuse these tools. Empty if it takes them. */
export function judgeTools(api, wireTools) {
  const { read, judge, name = PLAIN_NAME, maxTools = Infinity } = APIS[api];
  const tools = wireTools.flatMap(read);
  const refusals = new Set();
  const refuse = (message) => refusals.add(message);
  if (tools.length > maxTools) refuse('array_above_max_length');
  if (new Set(tools.map((tool) => tool.name)).size < tools.length) refuse('Tool names must be unique');
  for (const tool of tools) {
    if (!name.test(tool.name)) refuse(`name should match pattern '${name.source}'`);
    if (api === 'bedrock' && tool.description === '') refuse('description must not be empty');
    judgeAnywhere(tool.schema, refuse);
  }
  judge(tools, refuse);
  return [...refusals];
}
