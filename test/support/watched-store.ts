/** A store that also remembers all that was ever written to it. */
export function watched(store) {
  const written = [];
  const transact = (ids, change) =>
    store.transact(ids, (transaction) => {
      const spy =
        (method) =>
        (...args) =>
          written.push(args) && transaction[method](...args);
      return change({ now: transaction.now, get: (id) => transaction.get(id), set: spy('set'), record: spy('record') });
    });
  return { ...store, transact, written };
}
