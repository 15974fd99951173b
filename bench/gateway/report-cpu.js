// Loaded into each process of a proxy. When asked, it tells the benchmark how much CPU time it has used, on all threads.
import { connect } from 'node:net';

const benchmark = connect('cpu.sock').unref();
benchmark.on('data', () => {
  const { user, system } = process.cpuUsage();
  benchmark.write(String(user + system));
});
