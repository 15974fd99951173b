export { memoryStore } from '../store/memory.ts';
export type {
  AuditFilter,
  AuditRecord,
  AuditStats,
  Checkpoint,
  StatsFilter,
  Status,
  Verification,
} from '../store/record.ts';
export type { Store } from '../store/store.ts';
export type { Approval, ApprovalFilter, Approvals, Decided, Interrupted, InterruptedWrite } from './approvals/types.ts';
export type { Audit } from './audit/audit.ts';
export type { Erased } from './audit/erase.ts';
export type { BudgetUse } from './checks/budget-use.ts';
export type { DisabledTool } from './checks/disabled-tools.ts';
export type { Follower, Followers, FollowHandler, FollowOptions } from './follow/types.ts';
export { type WebhookOptions, webhook } from './follow/webhook.ts';
export type { Outcome, Pending } from './outcome.ts';
export type { Approver, Injection, Label, Labels, Limit, PastCall, Policy, Rule, RuleInput } from './policy/types.ts';
export { originInWords } from './provenance/in-words.ts';
export type { Origin } from './provenance/types.ts';
export { cardNumbers } from './results/card-numbers.ts';
export { type ContentBlock, type ToolContent, ToolError, toolContent } from './results/content.ts';
export type { Mask } from './results/mask.ts';
export type { Completed, Completion, SuspendedCall, SuspendedCalls } from './suspension/types.ts';
export type { Duration } from './time.ts';
export type { CallOptions, ToolCall, Verdict } from './types.ts';
