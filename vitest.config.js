import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.{ts,js}'],
    // Tests import the built package by name, as users do.
    globalSetup: 'test/support/build-package.js',
    server: { deps: { external: [/\/dist\//] } },
    maxWorkers: '100%',
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
});
