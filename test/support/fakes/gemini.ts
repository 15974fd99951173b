import { isRecord, list, must, mustBeImage, onlyFields, parsed, pieces, sse } from './shared.ts';

const partsOf = (content, kind) => list(content?.parts).filter((part) => part[kind]);

export const gemini = {
  path: /^\/v1(beta)?\/models\/[^/]+:(generateContent|streamGenerateContent\?alt=sse)$/,
  keyOf: (headers) => headers.get('x-goog-api-key'),
  toolsOf: (body) => body.tools?.filter((tool) => tool.functionDeclarations),
  error: (message) => ({ error: { code: 400, message, status: 'INVALID_ARGUMENT' } }),

  judge(body, path) {
    onlyFields(body, 'contents tools toolConfig systemInstruction generationConfig');
    const { mode = 'AUTO', allowedFunctionNames } = body.toolConfig?.functionCallingConfig ?? {};
    must(['AUTO', 'VALIDATED', 'NONE', 'ANY'].includes(mode), 'Invalid value at tool_config');
    must(!allowedFunctionNames || ['ANY', 'VALIDATED'].includes(mode), 'allowed_function_names needs the mode ANY');
    const isOld = /gemini-2/.test(path);
    const circulates = body.toolConfig?.includeServerSideToolInvocations;
    must(!(isOld && circulates), 'Tool call context circulation is not enabled for this model');
    const mixes = ['googleSearch', 'functionDeclarations'].every((kind) => list(body.tools).some((tool) => tool[kind]));
    must(
      isOld || !mixes || (circulates && mode !== 'AUTO'),
      'Please enable tool_config.include_server_side_tool_invocations',
    );
    for (const content of body.contents) {
      must(['user', 'model'].includes(content.role), 'Please use a valid role: user, model');
      must(content.parts?.length > 0, 'contents.parts must not be empty');
      for (const part of content.parts)
        must(
          part.text !== '' || part.thoughtSignature,
          'Unable to submit request because it must have a text parameter',
        );
      const calls = partsOf(content, 'functionCall');
      must(!calls.length || calls[0].thoughtSignature, 'Function call is missing a thought_signature');
      for (const { functionCall: call } of calls) {
        onlyFields(call, 'id name args');
        must(isRecord(call.args ?? {}), 'Invalid value at function_call.args');
      }
      for (const {
        functionResponse: { response, parts },
      } of partsOf(content, 'functionResponse')) {
        must(!(isOld && parts), 'Multimodal function responses are not supported for this model.');
        for (const { inlineData } of list(parts)) {
          mustBeImage(inlineData.mimeType, inlineData.data);
          must(inlineData.mimeType !== 'image/gif', 'Unsupported MIME type: image/gif');
        }
        must(isRecord(response), 'Invalid value at function_response.response');
        must(!JSON.stringify(response).includes('"$ref":'), 'The referenced name does not match a display_name');
      }
    }
    for (let i = 0; i <= body.contents.length; i++) {
      const [asked, answered] = [
        partsOf(body.contents[i - 1], 'functionCall'),
        partsOf(body.contents[i], 'functionResponse'),
      ];
      must(
        asked.length === answered.length,
        'Please ensure that the number of function response parts is equal to the number of function call parts',
      );
    }
    must(body.contents.at(-1).role === 'user', 'Please ensure that requests end with a user role');
  },

  stops: { calls: 'STOP', text: 'STOP', cut_off: 'MAX_TOKENS', refused: 'SAFETY' },

  respond({ id, text, calls, thinking, stop }) {
    const parts = [
      ...(thinking ? [{ text: 'Let me look this up.', thought: true }] : []),
      ...(text ? [{ text }] : []),
      ...calls.map(({ id, name, args }, i) => ({
        functionCall: { id, name, args: parsed(args) },
        ...(i === 0 && { thoughtSignature: 'c2lnbmVk' }),
      })),
      ...(thinking ? [{ text: '', thoughtSignature: 'bGF0ZQ==' }] : []),
    ];
    const usageMetadata = {
      promptTokenCount: 10,
      cachedContentTokenCount: 4,
      candidatesTokenCount: 3,
      thoughtsTokenCount: 2,
    };
    return { responseId: id, candidates: [{ content: { role: 'model', parts }, finishReason: stop }], usageMetadata };
  },

  stream({ responseId, usageMetadata, candidates: [{ content, finishReason }] }) {
    const parts = content.parts.flatMap((part) =>
      part.text ? pieces(part.text).map((text) => ({ ...part, text })) : part,
    );
    const chunk = (part, rest = {}) => ({
      responseId,
      candidates: [{ content: { role: 'model', parts: [part] }, ...rest }],
    });
    return sse([...parts.map((part) => chunk(part)), { ...chunk({ text: '' }, { finishReason }), usageMetadata }]);
  },

  calls: ({ contents }) =>
    contents
      .flatMap((content) => partsOf(content, 'functionCall'))
      .map(({ functionCall: { id, args } }) => ({ id, args })),
  results: ({ contents }) =>
    contents
      .flatMap((content) => partsOf(content, 'functionResponse'))
      .map(({ functionResponse: { id, response, parts } }) => ({
        id,
        text: response.output ?? response.error,
        image: parts?.[0].inlineData.data,
      })),
};
