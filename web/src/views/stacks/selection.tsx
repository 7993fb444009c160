// The tabs that are about the selected function.
import type { VNode } from "preact";
import { FrameName } from "../../controls/frame_name";
import { Empty } from "../../controls/messages";
import type { Options } from "../../data/request";
import { useFile } from "../../data/session";
import { linkTo, param } from "../../state/url";
import { QueryTable } from "../../tables/query_table";
import { NeighbourTree } from "./stack_tree";

function NothingSelected(): VNode {
  return (
    <Empty
      title="No function is selected"
      text="Click one in the flame graph, the list of functions or the call tree."
    >
      <a class="button" href={linkTo({ tab: "functions" })}>
        List the functions
      </a>
    </Empty>
  );
}

export function SelectedName(): VNode {
  const name = param("select");
  return (
    <h2 class="subject" title={name}>
      <FrameName name={name} />
    </h2>
  );
}

export function CallersAndCallees({ options }: { options: Options }): VNode {
  const file = useFile();
  if (!param("select")) return <NothingSelected />;
  const operands = [`=${param("select")}`, file.number];
  return (
    <div key={param("select")} class="stacked">
      <NeighbourTree title="Callers" request={file.ask("callers", options, operands)} hidesNotes />
      <NeighbourTree title="Callees" request={file.ask("callees", options, operands)} />
    </div>
  );
}

export function SourceLines({ options }: { options: Options }): VNode {
  const file = useFile();
  if (!param("select")) return <NothingSelected />;
  return (
    <QueryTable
      label="Source lines"
      class="source"
      highlight="inclusive"
      request={file.ask("source", options, [`=${param("select")}`, file.number])}
      whenEmpty="No lines are known. They need the PDB, and `strata view --symbols PATH`."
    />
  );
}
