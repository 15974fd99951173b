import type { Model } from '../loop/model.ts';
import type { BedrockClient } from '../loop/models/bedrock.ts';
import { loadDialect, type ModelOptions } from './options.ts';

const MAKERS = {
  anthropic: 'anthropic',
  'openai-responses': 'openaiResponses',
  'openai-chat': 'openaiChat',
  gemini: 'gemini',
  ollama: 'ollama',
} as const;

/** The model that `--model`, `--base-url` and `--dialect` describe. */
export async function openModel(options: ModelOptions): Promise<Model> {
  const { api, id: model } = options.model;
  const baseURL = options.baseUrl;
  const dialect = await loadDialect(options.dialect);
  if (api === 'bedrock') {
    const { bedrock } = await import('../loop/models/bedrock.ts');
    return bedrock({ model, dialect, client: await bedrockClient(baseURL) });
  }
  const vendors = await import('../loop/models/vendors.ts');
  // This key is for the server at --base-url alone.
  const apiKey = (baseURL && process.env.TOOLCRIB_API_KEY) || undefined;
  return vendors[MAKERS[api]]({ model, dialect, baseURL, apiKey });
}

async function bedrockClient(endpoint: string | undefined): Promise<BedrockClient> {
  const aws = await import('@aws-sdk/client-bedrock-runtime').catch((cause: NodeJS.ErrnoException) => {
    if (cause.code !== 'ERR_MODULE_NOT_FOUND') throw cause;
    throw new Error('Bedrock needs the AWS client: npm install @aws-sdk/client-bedrock-runtime', { cause });
  });
  return new aws.BedrockRuntime({ endpoint });
}
