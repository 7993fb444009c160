import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";
import type { Point, Range, Series } from "../data/timeline";
import { quantity } from "../format";
import { isDark, themeValue } from "../state/theme";
import { useSize } from "../state/use_size";
import { seriesColour } from "./palette";

/** As --axis in styles/charts.css. */
const AXIS_WIDTH = 76;

/** The corners of a line of steps. Between spans it falls to zero; a level holds to the end. */
function steps(points: Point[], range: Range): [number[], number[]] {
  const corners = new Map<number, number>();
  for (const [i, { start, end, value }] of points.entries()) {
    corners.set(start, value);
    const next = points[i + 1]?.start;
    if (end > start && end < (next ?? Infinity)) corners.set(end, 0);
    else if (next === undefined) corners.set(Math.max(range.end, start), value);
  }
  const times = [...corners.keys()].sort((a, b) => a - b);
  return [times, times.map((time) => corners.get(time) ?? 0)];
}

function plotOptions(series: Series, range: Range, hasAxis: boolean): Partial<uPlot.Options> {
  return {
    legend: { show: false },
    cursor: { show: false },
    padding: hasAxis ? [10, 0, 8, 0] : [2, 0, 1, 0],
    scales: {
      x: { time: false, range: [range.start, range.end] },
      y: { range: (_plot, _least, most) => [0, most > 0 ? most * 1.04 : 1] },
    },
    axes: [
      { show: false },
      {
        show: hasAxis,
        size: AXIS_WIDTH,
        space: 26,
        font: `11px ${themeValue("font")}`,
        stroke: themeValue("faint"),
        grid: { stroke: themeValue("rule-soft"), width: 1 },
        ticks: { show: false },
        values: (_plot, values) =>
          values.map((value) => quantity(value, series.unit).replace(/\.0+\b/, "")),
      },
    ],
    series: [
      {},
      ...series.lines.map((_line, i) => ({
        stroke: seriesColour(i),
        fill: series.lines.length > 1 ? undefined : `${seriesColour(i)}38`,
        width: hasAxis ? 1.5 : 1,
        points: { show: false },
        paths: uPlot.paths.stepped?.({ align: 1 }),
      })),
    ],
  };
}

interface TimePlotProps {
  series: Series;
  range: Range;
  hasAxis: boolean;
}

export function TimePlot({ series, range, hasAxis }: TimePlotProps): VNode {
  const element = useRef<HTMLDivElement>(null);
  const size = useSize(element);
  useLayoutEffect(() => {
    if (!element.current || !size.width) return undefined;
    const data = uPlot.join(series.lines.map(({ points }) => steps(points, range)));
    const options = { ...plotOptions(series, range, hasAxis), ...size } as uPlot.Options;
    const plot = new uPlot(options, data, element.current);
    return () => plot.destroy();
  }, [series, range.start, range.end, size, isDark()]);
  return <div ref={element} class={hasAxis ? "plot with-axis" : "plot"} />;
}
