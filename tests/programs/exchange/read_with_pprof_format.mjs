// Prints what Datadog's pprof-format finds in a compressed profile.
// Usage: node read_with_pprof_format.mjs NODE_MODULES FILE
import fs from "node:fs";
import { createRequire } from "node:module";
import zlib from "node:zlib";

const [modules, file] = process.argv.slice(2);
const { Profile } = createRequire(`${modules}/`)("pprof-format");
const profile = Profile.decode(zlib.gunzipSync(fs.readFileSync(file)));
const text = (index) => profile.stringTable.strings[Number(index)];
const byId = (list) => new Map(list.map((entry) => [Number(entry.id), entry]));
const locations = byId(profile.location), functions = byId(profile.function);
const names = (id) => locations.get(Number(id)).line
  .map((line) => text(functions.get(Number(line.functionId)).name));

process.stdout.write(JSON.stringify({
  types: profile.sampleType.map(({ type, unit }) => [text(type), text(unit)]),
  comments: profile.comment.map(text),
  samples: profile.sample.map((sample) => ({
    stack: sample.locationId.flatMap(names).reverse(),
    value: Number(sample.value[0]),
    labels: Object.fromEntries(sample.label.map(
      (label) => [text(label.key), label.str ? text(label.str) : Number(label.num)])),
  })),
}));
