import { isObject, type Json, type JsonObject, own } from '../schema/json.ts';
import { type Body, declaresField, fileSchemaOf } from './body.ts';
import { type ApiDocument, objectOr, textOr } from './document.ts';
import { formatOf, isConcrete, JSON_TYPE, MULTIPART } from './media-types.ts';
import { BODY_ARGUMENT } from './parameters.ts';
import {
  type Encode,
  encodeComponent,
  joinPairs,
  type Pair,
  readStyle,
  refuseEmpty,
  refuseTakenKeys,
  textOf,
  toPairs,
  UnsendableValue,
} from './styles.ts';

const BYTES = 'application/octet-stream';
const DATA_URL = /^data:([^,]{0,500});base64,/i;

type Form = Pick<Body, 'schema' | 'encoding'>;

export interface WrittenBody {
  contentType: string;
  content: string | Uint8Array<ArrayBuffer>;
}

export function writeBody(document: ApiDocument, body: Body, value: Json): WrittenBody {
  const { mediaType: contentType, format } = body;
  switch (format) {
    case 'json':
      return { contentType, content: JSON.stringify(value) };
    case 'json-lines':
      return { contentType, content: (value as Json[]).map((item) => `${JSON.stringify(item)}\n`).join('') };
    case 'form': {
      const content = typeof value === 'string' ? value : joinPairs(formPairs(document, body, value));
      return { contentType, content };
    }
    case 'multipart':
      return writeMultipart(document, body, fieldsOf(value));
    case 'raw': {
      const text = textOf(value ?? refuseEmpty(BODY_ARGUMENT));
      return { contentType, content: fileSchemaOf(document, body.schema) ? readFile(text).content : text };
    }
  }
}

/** The items of a list, or a single value as a list. Each is written by itself, and only JSON can say `null`. */
function itemsOf(name: string, field: Json, isJson: boolean): Json[] {
  const items = Array.isArray(field) ? field : [field];
  return items.length > 0 && (isJson || !items.includes(null)) ? items : refuseEmpty(name);
}

function fieldsOf(value: Json): JsonObject {
  if (!isObject(value)) throw new UnsendableValue('must be an object, since it is sent as a form');
  return value;
}

/** Swagger's own parameter stands in for the encoding of a list, and has a `type`. */
const hasStyle = ({ style, explode, allowReserved, type }: JsonObject) =>
  (style ?? explode ?? allowReserved ?? type) !== undefined;

/** A field with no style is written once for each item of a list, and an object in it as JSON. */
export function formPairs(document: ApiDocument, form: Form, value: Json): Pair[] {
  const fields = fieldsOf(value);
  return Object.entries(fields).flatMap(([name, field]) => {
    const encoding = objectOr(own(form.encoding, name));
    if (hasStyle(encoding)) return styledPairs(document, form, fields, name, encodeComponent);
    const isJson = formatOf(textOr(encoding.contentType)) === 'json';
    const write = isJson ? JSON.stringify : textOf;
    return itemsOf(name, field, isJson).map((item) => ({ key: name, value: encodeComponent(write(item)) }));
  });
}

function styledPairs(document: ApiDocument, form: Form, fields: JsonObject, name: string, encode: Encode): Pair[] {
  const style = readStyle(objectOr(form.encoding[name]), 'form');
  const pairs = toPairs(name, fields[name] as Json, style, encode);
  refuseTakenKeys(pairs, name, (key) => Object.hasOwn(fields, key) || declaresField(document, form.schema, key));
  return pairs;
}

/** `FormData` is not used, because it can give a part a type only by making it a file, and JSON parts are not files. */
function writeMultipart(document: ApiDocument, body: Body, fields: JsonObject): WrittenBody {
  const boundary = `toolcrib-${crypto.randomUUID()}`;
  const chunks: (string | Uint8Array)[] = [];
  const quote = (text: string) => `"${text.replace(/["\\\p{Cc}]/gu, encodeURIComponent)}"`;
  const addPart = (name: string, content: string | Uint8Array, type?: string, fileName?: string) => {
    const disposition = `form-data; name=${quote(name)}${fileName ? `; filename=${quote(fileName)}` : ''}`;
    const headers = `Content-Disposition: ${disposition}\r\n${type ? `Content-Type: ${type}\r\n` : ''}`;
    chunks.push(`--${boundary}\r\n${headers}\r\n`, content, '\r\n');
  };

  for (const [name, field] of Object.entries(fields)) {
    const encoding = objectOr(own(body.encoding, name));
    const fileSchema = fileSchemaOf(document, body.schema, name);
    const types = textOr(encoding.contentType ?? fileSchema?.contentMediaType).split(',');
    const type = types.map((each) => each.trim()).find(isConcrete);
    if (hasStyle(encoding) && !fileSchema) {
      for (const { key, value } of styledPairs(document, body, fields, name, String)) addPart(key, value);
      continue;
    }
    const isJson = type !== undefined && formatOf(type) === 'json';
    for (const item of itemsOf(name, field, isJson && !fileSchema)) {
      if (fileSchema && typeof item === 'string') {
        const file = readFile(item);
        addPart(name, file.content, file.type ?? type ?? BYTES, file.name || name);
      } else if (isJson) addPart(name, JSON.stringify(item), type);
      else addPart(name, textOf(item), typeof item === 'object' ? JSON_TYPE : type);
    }
  }
  chunks.push(`--${boundary}--\r\n`);
  return {
    contentType: `${MULTIPART}; boundary=${boundary}`,
    content: Buffer.concat(chunks.map((chunk) => Buffer.from(chunk))),
  };
}

/** A model gives a file as its text, or as a data URL: `data:image/png;name=logo.png;base64,...`. No disk is read. */
function readFile(text: string): { content: WrittenBody['content']; type?: string; name?: string } {
  const [start, header] = DATA_URL.exec(text) ?? [];
  if (!start || header === undefined) return { content: text };
  const data = text.slice(start.length);
  // `Buffer.from` would skip what is not base64, and send a damaged file.
  if (!/^[\w+/\s-]*={0,2}$/.test(data)) throw new UnsendableValue('has a data URL that is not valid base64');
  const [type = '', ...parameters] = header.split(';');
  const name = new URLSearchParams(parameters.join('&')).get('name') ?? '';
  return {
    content: Buffer.from(data, 'base64'),
    type: isConcrete(type) ? type : undefined,
    // A folder in the name could lead a careless server to write elsewhere.
    name: name.split(/[/\\]/).at(-1)?.replace(/^\.+$/, ''),
  };
}
