import type { VNode } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { Select } from "../controls/fields";
import { Empty, Loading } from "../controls/messages";
import { Tabs } from "../controls/tabs";
import { type Options, type Request, withOptions } from "../data/request";
import { textOf } from "../data/result";
import { type OpenFile, listedFact, useFile } from "../data/session";
import { useAnswer } from "../data/use_answer";
import { fileChoices } from "../shell/file_picker";
import { adjust, choiceParam, go, isOn, numberParam, param } from "../state/url";
import { QueryTable } from "../tables/query_table";
import { FRESH_TABLE } from "../tables/table_settings";
import { typeActions } from "./heap/type_actions";
import { FlamePanel } from "./stacks/flame_panel";
import { FunctionTable } from "./stacks/function_table";
import { PatternBar } from "./stacks/pattern_bar";
import { ByPicker, MetricPicker, SearchBox, Switch, ZoomChip } from "./stacks/pickers";
import { RESHAPED, stackOptions } from "./stacks/stack_options";
import { StackTree } from "./stacks/stack_tree";

/** The old file and the new one: in the order that they were opened, unless both are chosen. */
export function comparedFiles(): [number, number] {
  const chosen = numberParam("file") ?? 1;
  const base = numberParam("base");
  return base === undefined ? [1, Math.max(2, chosen)] : [base, chosen];
}

function FilePair({ file, base }: { file: OpenFile; base: number }): VNode {
  const choices = fileChoices(file.session);
  const choose = (old: string | number, chosen: string | number): void =>
    go({ ...RESHAPED, base: old, file: chosen });
  return (
    <>
      <Select
        label="Old"
        value={String(base)}
        choices={choices}
        onChange={(old) => choose(old, file.number)}
      />
      <button
        class="quiet"
        title="Swap old and new"
        aria-label="Swap old and new"
        onClick={() => choose(file.number, base)}
      >
        ⇄
      </button>
      <Select
        label="New"
        value={String(file.number)}
        choices={choices}
        onChange={(chosen) => choose(base, chosen)}
      />
    </>
  );
}

function HeapTable({ request }: { request: Request }): VNode {
  return (
    <QueryTable
      label="Types"
      request={request}
      naturalSort="delta_bytes"
      shown={["old_bytes"]}
      wide={["path"]}
      whenEmpty="Nothing changed between the two heaps."
      actions={({ type }) => typeActions(textOf(type))}
    />
  );
}

function Comparison({ base, metrics }: { base: number; metrics: string[] }): VNode {
  const file = useFile();
  const options = stackOptions(metrics);
  const metric = String(options.metric ?? metrics[0]);
  const operands = [base, file.number];
  // Ids differ from run to run, so the process goes by its name.
  const listing = { command: "processes", operands: [file.number], options: {} };
  const processes = useAnswer(isOn("process") && file.offers("processes") ? listing : null);
  if (processes.isLoading) return <Loading />;
  const chosen = processes.result?.rows.find(({ pid }) => textOf(pid) === param("process"));
  const scope: Options = { thread: null, process: textOf(chosen?.name) || param("process") };
  const diff = file.ask(
    "diff",
    { ...options, ...scope, metric, normalize: isOn("normalize") },
    operands,
  );
  const tree = withOptions(diff, { tree: true });
  const isHeapTable = metric === "retained" && !param("tab");
  const tab = choiceParam("tab", [
    {
      id: "",
      label: "Table",
      body: isHeapTable ? (
        <HeapTable request={file.ask("heap diff", scope, operands)} />
      ) : (
        <FunctionTable
          request={withOptions(diff, { changed: true })}
          whenEmpty="Nothing changed."
          naturalSort="delta_exclusive"
        />
      ),
    },
    { id: "tree", label: "Tree", body: <StackTree request={tree} naturalSort="delta_inclusive" /> },
    { id: "flame", label: "Flame graph", body: <FlamePanel request={tree} /> },
  ]);
  const tabs = [
    { id: "", label: "Table" },
    { id: "tree", label: "Tree" },
    { id: "flame", label: "Flame graph" },
  ];
  return (
    <>
      <div class="toolbar">
        <Tabs
          label="Views of the change"
          choices={tabs}
          current={tab.id}
          change={(id) => ({ tab: id, ...FRESH_TABLE })}
        />
        <MetricPicker metrics={metrics} value={metric} />
        {!isHeapTable && (
          <>
            {tab.id ? <ZoomChip /> : <ByPicker count={3} />}
            <Switch
              name="normalize"
              label="Equal totals"
              help="Scales the old file to the new total"
            />
            <SearchBox />
          </>
        )}
      </div>
      {!isHeapTable && <PatternBar />}
      {tab.body}
    </>
  );
}

function ChosenPair(): VNode {
  const file = useFile();
  const [base] = comparedFiles();
  // A link from here leads into the new file.
  useLayoutEffect(() => adjust({ file: file.number }), [file.number]);
  const old = useAnswer({ command: "info", operands: [base], options: {} });
  const oldMetrics = old.result && !old.isLoading ? listedFact(old.result, "metrics") : [];
  const metrics = file.metrics.filter((metric) => oldMetrics.includes(metric));
  const reason = old.failure?.error ?? "They have no metric in common.";
  return (
    <>
      <div class="toolbar">
        <FilePair file={file} base={base} />
      </div>
      {old.isLoading ? (
        <Loading />
      ) : metrics.length ? (
        <Comparison base={base} metrics={metrics} />
      ) : (
        <Empty title="These files cannot be compared" text={reason} />
      )}
    </>
  );
}

export function Compare(): VNode {
  if (useFile().session.files.length > 1) return <ChosenPair />;
  return <Empty title="Comparing takes two files" text="Start with both: `strata view OLD NEW`." />;
}
