import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { FlameGraph } from "../../charts/flame_graph";
import { layOutFlame } from "../../charts/flame_model";
import { Panel } from "../../controls/panel";
import { type Request, withOptions } from "../../data/request";
import { type Result, summaryRow, totalOf } from "../../data/result";
import { useFile } from "../../data/session";
import { useAnswer } from "../../data/use_answer";
import { figureOf } from "../../format";
import { adjust, go, param, params } from "../../state/url";
import { frameActions, zoomAction } from "./frame_actions";

/** Two or three pixels. */
const LEAST_PERCENT = 0.15;
export const NO_SAMPLES = "No samples are left by this scope and these patterns.";

function status(result: Result | undefined): string {
  const [table, row] = [result?.summary?.search, summaryRow(result, "search")];
  if (!table || !row) return totalOf(result);
  return `Matched ${figureOf(table, row, "matched")} (${figureOf(table, row, "matched_percent")})`;
}

/** Most answers come sooner than this, and drawing meanwhile would only hold them up. */
const BRIEF_MS = 150;

/** `isOn`, until that has lasted BRIEF_MS. */
function useBriefly(isOn: boolean): boolean {
  const [isLong, setLong] = useState(false);
  useLayoutEffect(() => {
    setLong(false);
    const timer = isOn ? setTimeout(() => setLong(true), BRIEF_MS) : undefined;
    return () => clearTimeout(timer);
  }, [isOn]);
  return isOn && !isLong;
}

/** `request` is for `tree` or `diff --tree`. Until a zoom is answered, the old boxes stand in. */
export function FlamePanel(props: { request: Request }): VNode {
  const file = useFile();
  const zoom = params("zoom");
  const request = withOptions(props.request, { path: zoom, search: param("search") });
  const answer = useAnswer(withOptions(request, { "min-percent": LEAST_PERCENT }));
  const { result, answered } = answer;
  const isInterim = useBriefly(answer.isLoading);
  const rootPath = (answered?.options.path ?? []) as string[];
  const shown = isInterim ? rootPath : zoom;
  const flame = useMemo(
    () =>
      result && (layOutFlame(result, rootPath, shown) ?? layOutFlame(result, rootPath, rootPath)),
    [result, shown.join("\n")],
  );
  return (
    <Panel request={request} answer={answer} whenEmpty={NO_SAMPLES} status={status(result)}>
      {() =>
        flame && (
          <FlameGraph
            flame={flame}
            isInterim={isInterim}
            isSearching={Boolean(answered?.options.search)}
            selectedName={param("select")}
            onSelect={(select) => adjust({ select })}
            onZoom={(path) => go({ zoom: path, select: path.at(-1), toggle: null })}
            actions={(name, path) => [zoomAction(path), ...frameActions(file, name)]}
          />
        )
      }
    </Panel>
  );
}
