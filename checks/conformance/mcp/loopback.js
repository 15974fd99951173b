// Loaded before the conformance suite, whose servers would otherwise listen on every address.
import dns from 'node:dns';
import { Server } from 'node:net';

const { listen } = Server.prototype;
const { lookup } = dns;

Server.prototype.listen = function (port, done) {
  // The suite reads the port at once, so the address can't be looked up later, as Node would.
  dns.lookup = (address, _options, found) => found(null, [{ address, family: 4 }]);
  try {
    return listen.call(this, port, '127.0.0.1', done);
  } finally {
    dns.lookup = lookup;
  }
};
