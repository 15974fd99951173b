// The types of what `answer` returns. The model's turn keeps the type that the vendor's SDK gave it.

type At<T, Key> = Key extends keyof NonNullable<T> ? NonNullable<NonNullable<T>[Key]> : never;
type Item<List> = List extends readonly (infer Each)[] ? Each : never;
type ImageFormat = 'png' | 'jpeg' | 'gif' | 'webp';

interface AnthropicResult {
  type: 'tool_result';
  tool_use_id: string;
  is_error?: boolean;
  content:
    | string
    | (
        | { type: 'text'; text: string }
        | { type: 'image'; source: { type: 'base64'; media_type: `image/${ImageFormat}`; data: string } }
      )[];
}

interface ResponsesResult {
  type: 'function_call_output';
  call_id: string;
  output: string | ({ type: 'input_text'; text: string } | { type: 'input_image'; image_url: string })[];
}

type ChatResult =
  | { role: 'tool'; tool_call_id: string; content: string }
  | { role: 'user'; content: ({ type: 'text'; text: string } | { type: 'image_url'; image_url: { url: string } })[] };

interface GeminiResult {
  functionResponse: {
    id?: string;
    name: string;
    response: { output: string } | { error: string };
    parts?: { inlineData: { mimeType: string; data: string } }[];
  };
}

interface BedrockResult {
  toolResult: {
    toolUseId: string;
    status?: 'error';
    content: ({ text: string } | { image: { format: ImageFormat; source: { bytes: Uint8Array } } })[];
  };
}

interface OllamaResult {
  role: 'tool';
  tool_name: string;
  tool_call_id?: string;
  content: string;
  images?: string[];
}

/** One message of each API's history, given the type of the response that it follows from. */
export interface WireMessage<Response> {
  anthropic: { role: 'assistant'; content: At<Response, 'content'> } | { role: 'user'; content: AnthropicResult[] };
  // The items of the server's own tools are passed on too, but their SDK types fit no request.
  'openai-responses':
    | Extract<Item<At<Response, 'output'>>, { type: 'message' | 'reasoning' | 'function_call' }>
    | ResponsesResult;
  'openai-chat': At<Item<At<Response, 'choices'>>, 'message'> | ChatResult;
  gemini: At<Item<At<Response, 'candidates'>>, 'content'> | { role: 'user'; parts: GeminiResult[] };
  bedrock: At<At<Response, 'output'>, 'message'> | { role: 'user'; content: BedrockResult[] };
  ollama: At<Response, 'message'> | OllamaResult;
}
