export { type OpenapiOptions, type OpenapiTools, openapiTools } from './openapi/openapi-tools.ts';
export type { OperationFilter, OperationInfo } from './openapi/operations.ts';
