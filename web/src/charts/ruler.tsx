import type { VNode } from "preact";
import { type Range, shareOf } from "../data/timeline";

const ABOUT_TICKS = 9;

export function Ruler({ range }: { range: Range }): VNode {
  const rough = (range.end - range.start) / ABOUT_TICKS;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step =
    [1, 2, 5].map((factor) => factor * power).find((size) => size >= rough) ?? 10 * power;
  const first = Math.ceil(range.start / step);
  const ticks = Array.from({ length: ABOUT_TICKS + 1 }, (_, i) => (first + i) * step).filter(
    (time) => shareOf(time, range) < 0.96,
  );
  const label = (time: number): string =>
    step >= 500 ? `${time / 1000} s` : `${Number(time.toPrecision(12))} ms`;
  return (
    <div class="ruler">
      {ticks.map((time) => (
        <span style={{ left: `${shareOf(time, range) * 100}%` }}>{label(time)}</span>
      ))}
    </div>
  );
}
