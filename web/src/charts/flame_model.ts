// A flame graph's boxes, from the rows of `tree` or `diff --tree`. x and width are shares of the
// whole width.
import { type Result, type Row, type Unit, numberOf, summaryRow, unitOf } from "../data/result";
import { type TreeNode, buildForest } from "../data/tree";

export interface Box {
  name: string;
  /** Absent for the boxes above the zoomed one, whose figures were not asked for. */
  row?: Row;
  depth: number;
  x: number;
  width: number;
  parent?: Box;
  firstChild?: Box;
}

export interface Flame {
  /** By depth, each from left to right. The first has only the box for everything. */
  levels: Box[][];
  zoomDepth: number;
  unit: Unit;
  isDifference: boolean;
}

/** Old and new together, so that what vanished is as visible as what appeared. */
function weightOf(row: Row): number {
  return numberOf(row.inclusive) + numberOf(row.old_inclusive) + numberOf(row.new_inclusive);
}

function totalRow(result: Result): Row {
  const { total, old_total, new_total } = summaryRow(result, "total") ?? {};
  if (total !== undefined) return { inclusive: total, inclusive_percent: 100 };
  const delta_inclusive = numberOf(new_total) - numberOf(old_total);
  return { old_inclusive: old_total, new_inclusive: new_total, delta_inclusive };
}

const forests = new WeakMap<Result, TreeNode[]>();

/** The node at `zoom` in a result that holds the tree from `rootPath` down. */
function nodeAt(result: Result, rootPath: string[], zoom: string[]): TreeNode | undefined {
  if (rootPath.some((name, i) => zoom[i] !== name)) return undefined;
  const children = forests.get(result) ?? buildForest(result.rows, "name");
  forests.set(result, children);
  let node = rootPath.length ? children[0] : { name: "all", row: totalRow(result), children };
  for (const step of zoom.slice(rootPath.length))
    node = node?.children.find(({ name }) => name === step);
  return node;
}

/** Undefined if the result does not reach to `zoom`. */
export function layOutFlame(result: Result, rootPath: string[], zoom: string[]): Flame | undefined {
  const root = nodeAt(result, rootPath, zoom);
  if (!root) return undefined;
  const levels: Box[][] = [];
  const place = (box: Box): Box => {
    (levels[box.depth] ??= []).push(box);
    if (box.parent) box.parent.firstChild ??= box;
    return box;
  };
  let last: Box | undefined;
  for (const [depth, name] of ["all", ...zoom].entries()) {
    const row = depth === zoom.length ? root.row : undefined;
    last = place({ name, row, depth, x: 0, width: 1, parent: last });
  }
  const whole = weightOf(root.row) || 1;
  const queue = last ? [{ node: root, parent: last }] : [];
  for (const { node, parent } of queue) {
    let { x } = parent;
    for (const child of node.children) {
      const { name, row } = child;
      const width = weightOf(row) / whole;
      if (width <= 0) continue;
      queue.push({
        node: child,
        parent: place({ name, row, depth: parent.depth + 1, x, width, parent }),
      });
      x += width;
    }
  }
  const isDifference = result.columns.some(({ name }) => name === "new_inclusive");
  const unit = unitOf(result, isDifference ? "new_inclusive" : "inclusive");
  return { levels, zoomDepth: zoom.length, unit, isDifference };
}

export function pathOf(box: Box): string[] {
  const names = [];
  for (; box.parent; box = box.parent) names.push(box.name);
  return names.reverse();
}

export function boxAt(flame: Flame, depth: number, x: number): Box | undefined {
  return flame.levels[depth]?.find((box) => x >= box.x && x < box.x + box.width);
}

export function boxAfterKey(flame: Flame, box: Box, key: string): Box | undefined {
  const level = flame.levels[box.depth] ?? [];
  const at = level.indexOf(box);
  return {
    ArrowUp: box.parent,
    ArrowDown: box.firstChild,
    ArrowLeft: level[at - 1],
    ArrowRight: level[at + 1],
  }[key];
}
