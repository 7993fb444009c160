import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

const OFFSET = 14;

interface TooltipProps {
  x: number;
  y: number;
  children: ComponentChildren;
}

/** Beside the pointer, and inside the window. */
export function Tooltip({ x, y, children }: TooltipProps): VNode {
  const element = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (!element.current) return;
    const { style, offsetWidth, offsetHeight } = element.current;
    const isLow = y + 2 * OFFSET + offsetHeight > innerHeight;
    style.left = `${Math.max(0, Math.min(x + OFFSET, innerWidth - offsetWidth - OFFSET))}px`;
    style.top = `${isLow ? y - OFFSET - offsetHeight : y + OFFSET}px`;
  });
  return (
    <div ref={element} class="tooltip" role="tooltip">
      {children}
    </div>
  );
}
