import type { VNode } from "preact";
import { type Row, numberOf, textOf } from "../data/result";
import { useFile } from "../data/session";
import type { Range } from "../data/timeline";
import { useAnswer } from "../data/use_answer";
import { chosenRange } from "../state/time_range";
import { go, param } from "../state/url";
import { QueryTable } from "../tables/query_table";
import { Summaries } from "../tables/summaries";
import { TimePanel, WHOLE_TIME } from "./timeline";

function spanOf(row: Row): Range {
  return { start: numberOf(row.start_ms), end: numberOf(row.start_ms) + numberOf(row.duration_ms) };
}

export function Frames(): VNode {
  const file = useFile();
  const chosen = useAnswer(param("frames") ? file.ask("frames", { rows: 1 }) : null).result
    ?.rows[0];
  const scopeTo = (row: Row): Record<string, string | null> => ({
    frames: textOf(row.frame),
    start: null,
    end: null,
  });
  return (
    <div class="stacked">
      <TimePanel
        class="fits"
        hidesNotes
        options={{ ...WHOLE_TIME, series: "frame" }}
        selection={chosen ? spanOf(chosen) : chosenRange()}
      />
      <QueryTable
        label="Frames"
        request={file.ask("frames", { frames: null })}
        naturalSort="frame"
        highlight="duration_ms"
        whenEmpty="No frame is in this range."
        above={(result) => <Summaries result={result} />}
        isSelected={({ frame }) => textOf(frame) === param("frames")}
        actions={(row) => [
          { label: "Explain this frame", run: () => go({ view: "stacks", ...scopeTo(row) }) },
          {
            label: "Its call tree",
            run: () => go({ view: "stacks", tab: "tree", ...scopeTo(row) }),
          },
        ]}
      />
    </div>
  );
}
