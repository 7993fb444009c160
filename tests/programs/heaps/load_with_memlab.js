// Loads a snapshot with its retained sizes: node load_with_memlab.js NODE_MODULES FILE [OUT]
// OUT gets each object's retained size by its id, as JSON.
const [modules, file, out] = process.argv.slice(2);
require(`${modules}/@memlab/heap-analysis`).getFullHeapFromFile(file).then((heap) => {
    if (!out) return;
    const sizes = {};
    heap.nodes.forEach((node) => {
        sizes[node.id] = node.retainedSize;
    });
    require("fs").writeFileSync(out, JSON.stringify(sizes));
});
