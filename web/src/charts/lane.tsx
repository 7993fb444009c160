import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { type Point, type Range, shareOf } from "../data/timeline";
import { useSize } from "../state/use_size";
import { freshContext } from "./canvas";

const LEAST_WIDTH = 1.5;

interface LaneProps {
  points: Point[];
  range: Range;
  colour: string;
  /** The value that fills the lane's height. Without it every span does. */
  fullValue?: number;
}

/** One low row of spans. */
export function Lane({ points, range, colour, fullValue }: LaneProps): VNode {
  const element = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const size = useSize(element);
  useLayoutEffect(() => {
    const context = freshContext(canvas.current, size);
    if (!context) return;
    context.fillStyle = colour;
    for (const { start, end, value } of points) {
      if (end < range.start || start > range.end || (fullValue && value <= 0)) continue;
      const left = Math.floor(shareOf(start, range) * size.width);
      const width = Math.max(LEAST_WIDTH, Math.ceil(shareOf(end, range) * size.width) - left);
      const height = Math.max(1, size.height * (fullValue ? Math.min(1, value / fullValue) : 1));
      context.fillRect(left, size.height - height, width, height);
    }
  }, [points, range.start, range.end, colour, fullValue, size]);
  return (
    <div ref={element} class="lane">
      <canvas ref={canvas} />
    </div>
  );
}
