// Colours that stay apart under the common kinds of colour blindness: no red is set against green,
// and neighbours differ in lightness too.
import { isDark } from "../state/theme";

/** Okabe and Ito's set, ordered for lines on a chart. */
const SERIES = [
  "#0072b2",
  "#e69f00",
  "#009e73",
  "#cc79a7",
  "#56b4e9",
  "#d55e00",
  "#8c7bd6",
  "#8a8f98",
];

export function seriesColour(index: number): string {
  const colour = SERIES[index % SERIES.length] ?? "";
  return index === 0 && isDark() ? "#3d95e0" : colour;
}

/** Hue, saturation, and lightness in the light theme. */
const KINDS: Record<string, [number, number, number] | undefined> = {
  managed: [36, 88, 72],
  native: [205, 68, 72],
  kernel: [325, 42, 72],
  script: [160, 42, 66],
  type: [250, 70, 88],
};
const MARKER = [220, 8, 80] as const;

function colour(hue: number, saturation: number, lightness: number): string {
  return isDark()
    ? `hsl(${hue} ${saturation * 0.72}% ${lightness - 12}%)`
    : `hsl(${hue} ${saturation}% ${lightness}%)`;
}

/** From -1 to 1, and always the same for a text. */
function scatter(text: string): number {
  let hash = 0;
  for (let i = 0; i < Math.min(text.length, 100); i += 3)
    hash = Math.imul(hash ^ text.charCodeAt(i), 0x9e3779b1);
  return text ? hash / 2 ** 31 : 0;
}

/** The kind of code sets the colour, the module tints it, and the name shades it. */
export function frameColour(kind: string, name = ""): string {
  const [hue, saturation, lightness] = KINDS[kind] ?? MARKER;
  const module = name.slice(0, name.indexOf("!") + 1);
  // Whole numbers make few distinct colours, which a canvas parses once each.
  return colour(
    hue + Math.round(10 * scatter(module)),
    saturation,
    lightness + Math.round(5 * scatter(name)),
  );
}

/** From -1, gone, through 0, unchanged, to 1, new. */
export function changeColour(change: number): string {
  const strength = Math.sqrt(Math.abs(change));
  return colour(change > 0 ? 24 : 208, 95 * strength, 88 - 24 * strength);
}
