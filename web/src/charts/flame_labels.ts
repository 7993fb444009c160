// The text in a flame graph's boxes. Measuring a text costs as much as drawing it, so widths are
// summed from those of single letters.
import { shortName, splitName } from "../format";

const LEAST_LETTER_WIDTH = 4;
const letterWidths = new Map<number, number>();

/** How many of the text's first letters fit. */
function fittingSize(context: CanvasRenderingContext2D, text: string, room: number): number {
  for (let size = 0; size < text.length; size++) {
    const code = text.charCodeAt(size);
    let width = letterWidths.get(code);
    if (width === undefined)
      letterWidths.set(code, (width = context.measureText(text.charAt(size)).width));
    if ((room -= width) < 0) return size;
  }
  return text.length;
}

/** The fullest form of the name that fits. The context always has the same font. */
export function labelOf(context: CanvasRenderingContext2D, name: string, room: number): string {
  const fits = (text: string): boolean =>
    text.length * LEAST_LETTER_WIDTH < room && fittingSize(context, text, room) === text.length;
  const { module, method } = splitName(name);
  const long = [name, module + method, method].find(fits);
  if (long) return long;
  const short = shortName(name);
  const last = module || short !== method ? short.slice(short.indexOf(".") + 1) : short;
  const whole = [short, last].find(fits);
  if (whole) return whole;
  const size = fittingSize(context, `…${last}`, room) - 1;
  return size > 1 ? `${last.slice(0, size)}…` : "";
}
