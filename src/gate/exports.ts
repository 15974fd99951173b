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
export { type ContentBlock, type ToolContent, ToolError, toolContent } from './content.ts';
export type { Outcome, Pending } from './outcome.ts';
export type { Approver, Duration, Limit, Policy, Rule, RuleInput } from './policy.ts';
export type {
  Approval,
  ApprovalFilter,
  Approvals,
  Audit,
  CallOptions,
  Decided,
  Interrupted,
  InterruptedWrite,
  ToolCall,
  Verdict,
} from './types.ts';
