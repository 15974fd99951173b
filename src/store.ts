export { type MemoryStoreOptions, memoryStore } from './store/memory.ts';
export { type PostgresPool, postgresStore } from './store/postgres.ts';
export type { SqlStoreOptions } from './store/sql/store.ts';
export { sqliteStore } from './store/sqlite.ts';
export type { Store } from './store/store.ts';
