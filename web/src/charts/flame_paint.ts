// Draws the part of a flame graph that is in sight.
import { numberOf, textOf } from "../data/result";
import { shortName, splitName } from "../format";
import { themeValue } from "../state/theme";
import type { Size } from "../state/use_size";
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
  isSearching: boolean;
}

function fillOf({ row = {}, name }: Box, flame: Flame): string {
  if (!flame.isDifference) return frameColour(textOf(row.kind), name);
  const larger = Math.max(numberOf(row.old_inclusive), numberOf(row.new_inclusive));
  return changeColour(larger ? numberOf(row.delta_inclusive) / larger : 0);
}

/** The fullest form of the name that fits. */
function labelOf(context: CanvasRenderingContext2D, name: string, room: number): string {
  const fits = (text: string): boolean =>
    text.length * 4 < room && context.measureText(text).width <= room;
  const { module, method } = splitName(name);
  const short = shortName(name);
  const last = module || short !== method ? short.slice(short.indexOf(".") + 1) : short;
  const whole = [name, module + method, method, short, last].find(fits);
  if (whole) return whole;
  let size = Math.floor((last.length * room) / context.measureText(last).width);
  while (size > 1 && !fits(`${last.slice(0, size)}…`)) size--;
  return size > 1 ? `${last.slice(0, size)}…` : "";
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
  const first = Math.floor(scrollTop / LEVEL_HEIGHT);
  const end = Math.ceil((scrollTop + scene.height) / LEVEL_HEIGHT);
  for (const box of flame.levels.slice(first, end).flat()) {
    const x = box.x * scene.width;
    const y = box.depth * LEVEL_HEIGHT - scrollTop;
    const span = box.width * scene.width;
    const width = span > 3 ? span - 1 : span * 0.8;
    const isMatch = scene.isSearching && box.row?.matches === true;
    const isMuted = !box.row || (scene.isSearching && !isMatch);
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
