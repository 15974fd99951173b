import { defineConfig } from 'vitest/config';

// One file for each runtime or bundler. To run one: npm run test:runtimes -- bun
export default defineConfig({
  test: {
    include: ['checks/runtimes/*.test.ts'],
    globalSetup: 'checks/runtimes/pack.ts',
    fileParallelism: false,
    testTimeout: 600_000,
    hookTimeout: 600_000,
  },
});
