// How much the reference says of each type. Any type that is not named here is listed with its fields and their types.

/** A user writes their fields, so each must have a doc comment. */
export const OPTIONS = /Options$|Filter$|Server$|^(ToolSpec|Rule|Limit|Injection|Label|Visitor)$/;

/** Their fields are listed with their meanings, as those of options and of objects with methods are. */
export const MAIN_RESULTS = /^(Outcome|LoopResult|RuleInput|ToolError)$/;

/** Their fields only narrow a list, or are said by their names, so the meanings are left to the editor. */
export const PLAIN_OPTIONS = /Filter$|^(AskOptions|StoredConversationOptions)$/;

/** A user only passes these on, so they get no more than their doc comment. */
export const OPAQUE = new Set([
  'BedrockClient',
  'Conversation',
  'FromSchema',
  'GatedSettings',
  'LintRule',
  'Model',
  'Plan',
  'PolicyFile',
  'PostgresPool',
  'Store',
  'StrictTools',
  'ToolContent',
]);

/** A field that several types share is described under one of these, if it has it. */
export const PREFERRED_HOMES = ['ToolSpec', 'CallOptions', 'Rule', 'ModelOptions', 'StdioServer', 'Caller'];
