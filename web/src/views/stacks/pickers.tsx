// The controls that the views of stacks share.
import type { VNode } from "preact";
import { Checkbox, Select, TextBox } from "../../controls/fields";
import { columnTitle, shortName } from "../../format";
import { adjust, go, isOn, param, params } from "../../state/url";
import { FRESH_TABLE } from "../../tables/table_settings";
import { RESHAPED } from "./stack_options";

const METRIC_LABELS: Record<string, string | undefined> = {
  cpu: "CPU time",
  wall: "Wall time",
  alloc: "Allocated bytes",
  objects: "Allocated objects",
  contention: "Lock contention",
  retained: "Retained bytes",
  pinned: "Pinned, by who pinned",
  "pinned-alloc": "Pinned, by who allocated",
};

export function metricLabel(name: string): string {
  return METRIC_LABELS[name] ?? (name.includes(":") ? name : columnTitle({ name, unit: "" }));
}

export function MetricPicker({ metrics, value }: { metrics: string[]; value: string }): VNode {
  return (
    <Select
      label="Metric"
      value={value || (metrics[0] ?? "")}
      choices={metrics.map((id) => ({ id, label: metricLabel(id) }))}
      onChange={(metric) => go({ ...RESHAPED, metric, ...FRESH_TABLE })}
    />
  );
}

const GROUPINGS = ["function", "module", "type", "line", "thread", "process"];

export function ByPicker({ count = GROUPINGS.length }: { count?: number }): VNode {
  const choices = GROUPINGS.slice(0, count).map((label, i) => ({ id: i ? label : "", label }));
  return <Select label="By" value={param("by")} choices={choices} onChange={(by) => go({ by })} />;
}

export function SearchBox(): VNode {
  return (
    <TextBox
      class="search"
      label="Search"
      hint="Press /"
      value={param("search")}
      isLive
      onCommit={(search) => (isOn("search") ? adjust : go)({ search })}
    />
  );
}

export function Switch({
  name,
  label,
  help,
}: {
  name: string;
  label: string;
  help: string;
}): VNode {
  return (
    <Checkbox
      label={label}
      help={help}
      isOn={isOn(name)}
      onChange={(value) => go({ ...RESHAPED, [name]: value })}
    />
  );
}

export function ZoomChip(): VNode | null {
  const name = params("zoom").at(-1);
  if (name === undefined) return null;
  return (
    <button class="chip" title="Zoom out again" onClick={() => go(RESHAPED)}>
      Zoom: {shortName(name)}
    </button>
  );
}
