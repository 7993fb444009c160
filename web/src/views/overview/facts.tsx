import type { VNode } from "preact";
import type { Result } from "../../data/result";
import { Figures, pairsOf } from "../../tables/summaries";

/** The rows of `info`, less the list of commands, for which the page has its tabs. */
export function Facts({ info }: { info: Result }): VNode {
  const rows = info.rows.filter(({ key }) => key !== "commands");
  return <Figures class="facts" pairs={pairsOf({ ...info, rows }) ?? []} />;
}
