// Draws the part of a flame graph that is in sight.
import { numberOf, textOf } from "../data/result";
import { themeValue } from "../state/theme";
import type { Size } from "../state/use_size";
import { labelOf } from "./flame_labels";
import type { Box, Flame } from "./flame_model";
import { changeColour, frameColour } from "./palette";

export const LEVEL_HEIGHT = 20;
const LEAST_LABELLED = 30;
const TEXT_MARGIN = 5;
const INK = "#16191f";

export interface Scene extends Size {
  flame: Flame;
  scrollTop: number;
  /** Every box of this name is outlined. */
  selectedName: string;
  cursor?: Box;
  search: string;
}

function fillOf({ row = {}, name }: Box, flame: Flame): string {
  if (!flame.isDifference) return frameColour(textOf(row.kind), name);
  const larger = Math.max(numberOf(row.old_inclusive), numberOf(row.new_inclusive));
  return changeColour(larger ? numberOf(row.delta_inclusive) / larger : 0);
}

/** As `tree --search` does, it ignores the case of ASCII letters alone. */
function patternOf(search: string): RegExp {
  const spell = (letter: string): string =>
    /[a-z]/i.test(letter) ? `[${letter.toLowerCase()}${letter.toUpperCase()}]` : `\\${letter}`;
  return new RegExp(search.replace(/[a-z$()*+.?[\\\]^{|}]/gi, spell));
}

export function paintFlame(context: CanvasRenderingContext2D, scene: Scene): void {
  const { flame, scrollTop } = scene;
  const [text, muted, match, onMatch] = [
    "text",
    "flame-muted",
    "flame-match",
    "flame-on-match",
  ].map(themeValue);
  context.font = `12px ${themeValue("font")}`;
  context.textBaseline = "middle";
  context.strokeStyle = text ?? INK;
  const matches = scene.search ? patternOf(scene.search) : undefined;
  const first = Math.floor(scrollTop / LEVEL_HEIGHT);
  const end = Math.ceil((scrollTop + scene.height) / LEVEL_HEIGHT);
  for (const box of flame.levels.slice(first, end).flat()) {
    const x = box.x * scene.width;
    const y = box.depth * LEVEL_HEIGHT - scrollTop;
    const span = box.width * scene.width;
    const width = span > 3 ? span - 1 : span * 0.8;
    const isMatch = matches !== undefined && box.row !== undefined && matches.test(box.name);
    const isMuted = !box.row || (matches !== undefined && !isMatch);
    context.fillStyle = (isMatch ? match : isMuted ? muted : fillOf(box, flame)) ?? "";
    context.fillRect(x, y, width, LEVEL_HEIGHT - 1);
    if (box === scene.cursor || (box.row && box.name === scene.selectedName)) {
      context.lineWidth = box === scene.cursor ? 2 : 1;
      const inset = context.lineWidth / 2;
      context.strokeRect(x + inset, y + inset, width - 2 * inset, LEVEL_HEIGHT - 1 - 2 * inset);
    }
    if (width < LEAST_LABELLED) continue;
    context.fillStyle = (isMatch ? onMatch : isMuted ? text : INK) ?? INK;
    context.fillText(
      labelOf(context, box.name, width - 2 * TEXT_MARGIN),
      x + TEXT_MARGIN,
      y + LEVEL_HEIGHT / 2,
    );
  }
}
