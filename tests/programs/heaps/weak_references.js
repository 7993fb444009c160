// Writes a heap snapshot with every kind of weak reference: node weak_references.js OUT
class Key {}
class Value {
    rows = new Array(1000).fill(0);
}
const keys = (globalThis.keys = Array.from({ length: 10 }, () => new Key()));
globalThis.table = new WeakMap(keys.map((key) => [key, new Value()]));
globalThis.watcher = new WeakRef(keys[0]);
globalThis.bound = Math.max.bind(null, new Array(500).fill(0));
setImmediate(() => require("v8").writeHeapSnapshot(process.argv[2]));
