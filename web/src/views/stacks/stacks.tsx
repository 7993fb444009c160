import type { VNode } from "preact";
import { Select } from "../../controls/fields";
import { Tabs } from "../../controls/tabs";
import type { Options } from "../../data/request";
import { useFile } from "../../data/session";
import { choiceParam, go, isOn, param } from "../../state/url";
import { FRESH_TABLE } from "../../tables/table_settings";
import { FlamePanel } from "./flame_panel";
import { FunctionTable } from "./function_table";
import { PatternBar } from "./pattern_bar";
import { ByPicker, MetricPicker, SearchBox, Switch, ZoomChip } from "./pickers";
import { CallersAndCallees, SelectedName, SourceLines } from "./selection";
import { RESHAPED, stackOptions } from "./stack_options";
import { CallsInOrder, StackTree } from "./stack_tree";

interface Shape {
  id: string;
  label: string;
  options: Options;
}

const SHAPES: [Shape, ...Shape[]] = [
  { id: "", label: "Top-down", options: {} },
  { id: "inverted", label: "Inverted", options: { inverted: true } },
  { id: "execution", label: "In order of execution", options: { order: "execution" } },
  { id: "per-call", label: "Per call", options: { "per-call": true } },
];
const FLAME_SHAPES = SHAPES.slice(0, 2);

function TreeControls({ shapes }: { shapes: Shape[] }): VNode {
  return (
    <>
      <Select
        label="Shape"
        value={param("shape")}
        choices={shapes}
        onChange={(shape) => go({ ...RESHAPED, ...FRESH_TABLE, shape })}
      />
      <Switch name="threads" label="Threads" help="Gives each thread a root of its own" />
      <ZoomChip />
      <SearchBox />
    </>
  );
}

export function Stacks(): VNode {
  const file = useFile();
  const options = stackOptions(file.metrics);
  const shape = choiceParam("shape", SHAPES);
  const tree = file.ask("tree", { ...options, ...shape.options, threads: isOn("threads") });
  const shapes = SHAPES.filter(({ id }) => id !== "per-call" || file.metrics.includes("calls"));
  const flame = {
    id: "",
    label: "Flame graph",
    controls: <TreeControls shapes={FLAME_SHAPES} />,
    body: <FlamePanel request={tree} />,
  };
  const tabs = [
    {
      id: "functions",
      label: "Functions",
      controls: (
        <>
          <ByPicker />
          <SearchBox />
        </>
      ),
      body: <FunctionTable request={file.ask("top", options)} naturalSort="exclusive" />,
    },
    {
      id: "tree",
      label: "Call tree",
      controls: <TreeControls shapes={shapes} />,
      body: shape.options.order ? (
        <CallsInOrder request={tree} />
      ) : (
        <StackTree
          request={tree}
          naturalSort={shape.id === "per-call" ? "inclusive_per_call_us" : "inclusive"}
        />
      ),
    },
    {
      id: "callers",
      label: "Callers and callees",
      controls: <SelectedName />,
      body: <CallersAndCallees options={options} />,
    },
    {
      id: "source",
      label: "Source",
      controls: <SelectedName />,
      body: <SourceLines options={options} />,
    },
  ].filter(({ id }) => id !== "source" || file.offers("source"));
  const tab = choiceParam("tab", [flame, ...tabs]);
  const flatten = !FLAME_SHAPES.includes(shape) && { ...RESHAPED, shape: null };
  return (
    <>
      <div class="toolbar">
        <Tabs
          label="Views of stacks"
          choices={[flame, ...tabs]}
          current={tab.id}
          change={(id) => ({ tab: id, ...FRESH_TABLE, ...flatten })}
        />
        <MetricPicker metrics={file.metrics} value={String(options.metric ?? "")} />
        {tab.controls}
      </div>
      <PatternBar />
      {tab.body}
    </>
  );
}
