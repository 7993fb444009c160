// The words around a flame graph: a box's figures, and the key to the colours.
import type { VNode } from "preact";
import { FrameName } from "../controls/frame_name";
import { type Row, numberOf, textOf } from "../data/result";
import { quantity } from "../format";
import type { Box, Flame } from "./flame_model";
import { changeColour, frameColour } from "./palette";

function figures(row: Row, { unit, isDifference }: Flame): string {
  const amount = (column: string, isSigned = false): string =>
    quantity(numberOf(row[column]), unit, isSigned);
  if (isDifference)
    return (
      `${amount("old_inclusive")} → ${amount("new_inclusive")} ` +
      `(${amount("delta_inclusive", true)})`
    );
  const share = quantity(numberOf(row.inclusive_percent), "percent");
  const own = row.exclusive === undefined ? "" : `, ${amount("exclusive")} in itself`;
  return `${amount("inclusive")} (${share})${own}`;
}

export function BoxCaption({ box, flame }: { box: Box; flame: Flame }): VNode {
  return (
    <>
      {box.row && <strong>{figures(box.row, flame)} </strong>}
      <span class="name">
        <FrameName name={box.name} />
      </span>
    </>
  );
}

export function Swatch({ colour }: { colour: string }): VNode {
  return <i class="swatch" style={{ background: colour }} />;
}

function colourKey(flame: Flame): [string, string][] {
  if (flame.isDifference)
    return [
      ["less", changeColour(-1)],
      ["same", changeColour(0)],
      ["more", changeColour(1)],
    ];
  const kinds = new Set(flame.levels.flat().map((box) => textOf(box.row?.kind)));
  return [...kinds]
    .filter((kind) => kind && kind !== "pseudo")
    .sort()
    .map((kind) => [kind, frameColour(kind)]);
}

export function FlameLegend({ flame }: { flame: Flame }): VNode {
  return (
    <span class="legend">
      {colourKey(flame).map(([label, colour]) => (
        <span>
          <Swatch colour={colour} />
          {label}
        </span>
      ))}
    </span>
  );
}
