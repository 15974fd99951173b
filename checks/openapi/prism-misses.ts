import { isDeepStrictEqual } from 'node:util';
import qs from 'qs';

const mentions = ({ document }, word) => JSON.stringify(document).includes(`"${word}"`);
const hasType = ({ headers }, type) => type.test(headers['content-type'] ?? '');

/** A value as a form carries it: all text, and without its empty lists and objects. */
function asForm(value) {
  if (typeof value !== 'object') return String(value);
  const entries = Object.entries(value ?? {})
    .map(([key, part]) => [key, asForm(part)])
    .filter(([, part]) => part !== undefined);
  return entries.length ? Object.fromEntries(entries) : undefined;
}

/** Whether `qs`, which Express reads queries and forms with, gets back the arguments that were sent. */
function readsBack({ url, body = '', args, path }) {
  const parse = (text) => qs.parse(text, { depth: 20, parseArrays: false, parameterLimit: Infinity });
  const { body: fields = {}, ...parameters } = args;
  const query = Object.fromEntries(Object.entries(parameters).filter(([name]) => !path.includes(`{${name}}`)));
  return isDeepStrictEqual([parse(url.split('?')[1]), parse(body)].map(asForm), [query, fields].map(asForm));
}

export const READ_BACK = 'Prism misreads a deepObject that is nested or absent; qs reads back what was sent';

/** Each cause, and how to tell it from the miss and from the first fault that Prism names. */
const CAUSES = {
  'Prism throws on a list or object in a path, a header or a delimited style': (miss) =>
    /Prism threw: .*(split|startsWith|delimited style|Matrix serialization)/.test(miss.answer),
  [READ_BACK]: (miss) => mentions(miss, 'deepObject') && !hasType(miss, /multipart|json/) && readsBack(miss),
  'in a URL, a number matches both the integer and the string of a oneOf': (_, { code, location }) =>
    code === 'oneOf' && location[0] !== 'body',
  'Prism compares the text of a query with an enum of numbers and booleans': ({ args }, { code, location }) =>
    code === 'enum' && location[0] === 'query' && typeof args[location[1]] !== 'string',
  "Prism doesn't read an object inside a list in a query or a header": (_, { location, message }) =>
    location[0] !== 'body' && /\.\d+ must be object/.test(message),
  "Prism doesn't read lists or objects in a multipart body": (miss, { message }) =>
    hasType(miss, /multipart/) && /must be (array|object)/.test(message),
  "the document describes XML, text or a file as an object, and Prism doesn't parse it": (miss, { message }) =>
    !hasType(miss, /json|form/) && message === 'Request body must be object',
  'Prism ignores discriminators, so that overlapping variants fail their oneOf': (miss, { code }) =>
    code === 'oneOf' && mentions(miss, 'discriminator'),
  'the body fits more than one branch of a oneOf, which toolcrib leaves for the server to judge': (
    { answer },
    { location },
  ) => location[0] === 'body' && answer.includes('"code":"oneOf"'),
  'Prism takes an empty form, or a JSON body such as 0 or null, for no body': ({ body }, { message }) =>
    message === 'Body parameter is required' && ['', '0', 'null', 'false'].includes(body),
  'Prism checks the format "url", which is no standard one': (_, { message }) => message.endsWith('format "url"'),
};

/** Why Prism refused a request, if the cause is known. */
export function explainMiss(miss) {
  const fault = { location: [], message: '', ...JSON.parse(miss.answer || '{}').validation?.[0] };
  return Object.keys(CAUSES).find((cause) => CAUSES[cause](miss, fault));
}
