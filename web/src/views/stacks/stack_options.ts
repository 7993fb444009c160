// The page's state as options of the stack commands.
import type { Options } from "../../data/request";
import type { TreeNode } from "../../data/tree";
import { SWITCH_KEYS, isOn, numberParam, param, params, picked } from "../../state/url";
import type { Pruning } from "../../tables/tree_table";

export const PATTERN_LISTS = ["group", "fold", "include", "exclude"];
/** Paths through the tree mean nothing once its shape changes. */
export const RESHAPED: Options = { zoom: null, toggle: null };

/** A metric that the file lacks, left over from another file, gives way to the default. */
export function stackOptions(metrics: string[]): Options {
  const metric = param("metric");
  const isKnown = metrics.includes(metric) || metric.startsWith("event:");
  return {
    metric: isKnown ? metric : null,
    ...picked(["preset", "recursion", "hide"]),
    ...Object.fromEntries(SWITCH_KEYS.map((key) => [key, isOn(key)])),
    ...Object.fromEntries(PATTERN_LISTS.map((key) => [key, params(key)])),
    "fold-percent": numberParam("fold-percent"),
  };
}

/** The names from the root to the last of `path`, which starts at the zoomed node. */
export function fullPath(zoom: string[], path: TreeNode[]): string[] {
  return [...zoom.slice(0, -1), ...path.map(({ name }) => name)];
}

export function stackPruning(zoom: string[]): Pruning {
  return {
    first: { "min-percent": 0.5 },
    level: (path) => (path.length ? { path: fullPath(zoom, path), depth: 1 } : { depth: 0 }),
  };
}
