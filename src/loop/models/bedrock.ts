import { asJson, withBytes } from '../../api/bedrock/client-values.ts';
import { bedrockRequest } from '../../api/bedrock/request.ts';
import { assembleBedrock } from '../../api/bedrock/stream.ts';
import { asCount, asObject, asText } from '../../api/fields.ts';
import { takesStrictOnBedrock } from '../../api/model-traits.ts';
import { wellFormed } from '../../api/well-formed.ts';
import { withHelp } from '../../schema/help.ts';
import { isObject, type JsonObject } from '../../schema/json.ts';
import { refuseUnknownFields } from '../../schema/unknown-fields.ts';
import { type Model, ModelError, type ModelRequest, type ModelSettings, SETTINGS } from '../model.ts';
import { brokenResponse, failureOf } from './failure.ts';
import { checkBody, withBody } from './request-body.ts';

/**
 * The AWS SDK's `BedrockRuntime`.
 *
 * This is what toolcrib uses of that class, from `@aws-sdk/client-bedrock-runtime`.
 */
export interface BedrockClient {
  converse(input: never, options: { abortSignal: AbortSignal }): Promise<object>;
  converseStream(input: never, options: { abortSignal: AbortSignal }): Promise<{ stream?: AsyncIterable<object> }>;
}

export interface BedrockOptions extends ModelSettings {
  /** The model's id. */
  model: string;
  /**
   * Brings the region and credentials.
   *
   * It retries a refused request by its own settings.
   */
  client: BedrockClient;
  /** Adds request fields, such as `inferenceConfig`. */
  body?: object;
  /**
   * Marks cache points (by default, from Claude 4 on).
   *
   * Set it for an id that hides its family.
   */
  cache?: boolean;
  /**
   * Sends strict tools (by default, where known to work).
   *
   * Some versions of Claude take them. Set it for an id that hides its family.
   */
  strict?: boolean;
}

const OPTIONS = ['model', 'client', 'body', 'cache', 'strict', ...SETTINGS];

/**
 * Calls Bedrock's Converse API.
 *
 * It has no `'none'` tool choice, so the loop refuses the calls instead. The output limit suits the model's family, and
 * is 4,096 for an unknown one.
 */
export function bedrock(options: BedrockOptions): Model {
  return withHelp('models', () => bedrockModel(options));
}

function bedrockModel(options: BedrockOptions): Model {
  refuseUnknownFields(options, OPTIONS, 'The bedrock model');
  const { model, client, dialect, maxRetries, idleTimeout, cache = /claude-(?!3-|v2|instant)/.test(model) } = options;
  if (!model) throw new TypeError("Name the model: { model: 'MODEL-ID' }.");
  if (typeof client?.converse !== 'function') {
    throw new TypeError("Pass client: new BedrockRuntime({ region }), from '@aws-sdk/client-bedrock-runtime'.");
  }
  const body = checkBody(options.body ?? {});

  async function send({ system, messages, tools, toolChoice, listener, signal, onActivity }: ModelRequest) {
    const request = bedrockRequest(
      {
        model,
        system: system && wellFormed(system),
        tools: wellFormed(tools),
        toolChoice,
        stream: listener !== undefined,
      },
      messages,
      body,
      cache,
    );
    const input = { ...withBody(request, body), messages: withBytes(request.messages) } as never;
    let streaming = false;
    try {
      if (!listener) return asJson(await client.converse(input, { abortSignal: signal }));
      const { stream = [] } = await client.converseStream(input, { abortSignal: signal });
      const assembler = assembleBedrock(listener);
      streaming = true;
      for await (const event of stream) {
        signal.throwIfAborted();
        onActivity();
        assembler.add(asJson(event));
      }
      const response = assembler.response(false, () => false);
      if (response) return response;
    } catch (error) {
      throw readException(error, streaming);
    }
    throw brokenResponse();
  }

  const maxStrict = (options.strict ?? takesStrictOnBedrock(model)) ? undefined : 0;
  return { api: 'bedrock', id: model, dialect, maxStrict, maxRetries, idleTimeout, send };
}

function readException(thrown: unknown, streaming: boolean): ModelError {
  const { name, message, $metadata } = (isObject(thrown) ? thrown : { message: String(thrown) }) as JsonObject;
  const httpStatus = asCount(asObject($metadata).httpStatusCode);
  const status = httpStatus >= 400 ? httpStatus : undefined;
  const error = failureOf({ type: asText(name), message: asText(message) }, { status });
  // The client has already retried all but the failures inside a stream, of which it throws the first as it opens.
  const inStream = streaming || (status === undefined && asText(name).endsWith('Exception'));
  return error.kind === 'transient' && !inStream ? new ModelError(error.message, { kind: 'fatal', status }) : error;
}
