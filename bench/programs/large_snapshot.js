// Writes a heap snapshot of a server's worth of sessions: node large_snapshot.js OUT SESSIONS
class Item {
    constructor(/** @type {number} */ id) {
        this.name = `item ${id}`;
        this.price = id + 0.5;
    }
}

class Session {
    constructor(/** @type {number} */ id, /** @type {Item[]} */ catalogue) {
        this.user = { id, name: `user ${id}`, roles: ["reader"] };
        this.cart = [1, 7, 31].map((step) => catalogue[(id * 7919 * step) % catalogue.length]);
        this.onClose = () => this.cart.length + id;
    }
}

const count = Number(process.argv[3]);
const catalogue = Array.from({ length: count / 3.4 }, (_, id) => new Item(id));
const sessions = (globalThis.sessions = new Map());
for (let id = 0; id < count; id++) sessions.set(id, new Session(id, catalogue));
require("v8").writeHeapSnapshot(process.argv[2]);
