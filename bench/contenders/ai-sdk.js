import { createAnthropic } from '@ai-sdk/anthropic';
import { generateText, isStepCount, jsonSchema, tool } from 'ai';

function settingsOf({ definitions, fetch, maxSteps }) {
  const tools = definitions.map(({ name, description, inputSchema, run }) => [
    name,
    tool({ description, inputSchema: jsonSchema(inputSchema), execute: run }),
  ]);
  const model = createAnthropic({ apiKey: 'none', fetch })('claude-sonnet-4-5');
  return { model, tools: Object.fromEntries(tools), stopWhen: isStepCount(maxSteps) };
}

export function prepare(work) {
  const settings = settingsOf(work);
  return async (prompt) => (await generateText({ ...settings, prompt })).text;
}

export async function pause(work, prompt) {
  const settings = { ...settingsOf(work), toolApproval: () => 'user-approval' };
  const { content, responseMessages } = await generateText({ ...settings, prompt });
  const { approvalId } = content.find(({ type }) => type === 'tool-approval-request');
  const approval = { role: 'tool', content: [{ type: 'tool-approval-response', approvalId, approved: true }] };
  const saved = JSON.stringify([{ role: 'user', content: prompt }, ...responseMessages, approval]);
  return () => generateText({ ...settings, messages: JSON.parse(saved) });
}
