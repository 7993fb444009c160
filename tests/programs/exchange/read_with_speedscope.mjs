// Prints, for each file, the stacks and weights that speedscope's own importer finds in it.
// Usage: node read_with_speedscope.mjs NODE_MODULES FILE...
import fs from "node:fs";
import path from "node:path";
import vm from "node:vm";

// The package holds only the built application. Its last statement shows the page; here the
// importer is handed out instead, and whatever else touches the browser meets a dummy.
function loadImporter(modules) {
  const folder = path.join(modules, "speedscope/dist/release");
  const name = fs.readdirSync(folder).find((file) => /^speedscope-.*\.js$/.test(file));
  const source = fs.readFileSync(path.join(folder, name), "utf8");
  const [, importer] = /function (\w+)\(\w+,\w+\)\{return\(await \w+\)\.importProfilesFromArrayB/
    .exec(source);
  const dummy = new Proxy(function () {}, {
    // Its protocol buffer library looks for optional helpers on the window.
    get: (_, key) => (key === Symbol.toPrimitive ? () => ""
      : ["dcodeIO", "Long", "process"].includes(key) ? undefined : dummy),
    apply: () => dummy,
    construct: () => dummy,
  });
  const warnings = [];
  const warn = (...words) => warnings.push(words.join(" "));
  Object.assign(globalThis, { window: dummy, document: dummy, FileReader: undefined });
  globalThis.navigator ??= dummy;
  Object.assign(console, { log() {}, warn });
  vm.runInThisContext(
    `${source.slice(0, source.lastIndexOf("console.log(`speedscope v"))}
     globalThis.importFile = ${importer}})()`);
  return { importFile: globalThis.importFile, warnings };
}

function stacksOf(profile) {
  const stacks = {};
  const visit = (node, names) => {
    if (node.getSelfWeight() && names.length) stacks[JSON.stringify(names)] = node.getSelfWeight();
    for (const child of node.children) visit(child, [...names, child.frame.name]);
  };
  visit(profile.getGroupedCalltreeRoot(), []);
  return stacks;
}

const [modules, ...files] = process.argv.slice(2);
const { importFile, warnings } = loadImporter(modules);
const results = [];
for (const file of files) {
  const group = await importFile(path.basename(file), new Uint8Array(fs.readFileSync(file)).buffer);
  const profiles = group.profiles.map((profile) => (
    { name: profile.getName(), unit: profile.getWeightUnit(), stacks: stacksOf(profile) }));
  results.push({ profiles, warnings: warnings.splice(0) });
}
process.stdout.write(JSON.stringify(results));
