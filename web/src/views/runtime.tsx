// The views of collections and of compilations.
import type { VNode } from "preact";
import type { Action } from "../controls/menu";
import { type Row, numberOf } from "../data/result";
import { useFile } from "../data/session";
import { rangeChange } from "../state/time_range";
import { go } from "../state/url";
import { QueryTable } from "../tables/query_table";
import { Summaries } from "../tables/summaries";
import { TimePanel } from "./timeline";

interface RuntimeViewProps {
  command: string;
  label: string;
  series: string;
  /** The column with each row's length of time. */
  length: string;
  whenEmpty: string;
}

function RuntimeView({ command, label, series, length, whenEmpty }: RuntimeViewProps): VNode {
  const file = useFile();
  const actions = (row: Row): Action[] => {
    const start = numberOf(row.start_ms);
    const scope = rangeChange({ start, end: Number((start + numberOf(row[length])).toFixed(6)) });
    return ["events", "stacks"].map((view) => ({
      label: `Show the ${view} of this time`,
      run: () => go({ view, ...scope }),
    }));
  };
  return (
    <div class="stacked">
      {file.offers("timeline") && (
        <TimePanel class="fits" hidesNotes options={{ series }} plotted={[command]} />
      )}
      <QueryTable
        label={label}
        request={file.ask(command)}
        naturalSort="start_ms"
        highlight={length}
        whenEmpty={whenEmpty}
        actions={actions}
        above={(result) => <Summaries result={result} />}
      />
    </div>
  );
}

export function Collections(): VNode {
  return (
    <RuntimeView
      command="gc"
      label="Collections"
      series="gc,heap"
      length="pause_ms"
      whenEmpty="No collection ran here. `strata record --profile gc` records them."
    />
  );
}

export function Compilations(): VNode {
  return (
    <RuntimeView
      command="jit"
      label="Compilations"
      series="jit"
      length="duration_ms"
      whenEmpty="No method was compiled here, or the JIT's events were not recorded."
    />
  );
}
