import type { VNode } from "preact";
import type { Action } from "../../controls/menu";
import { type Request, withOptions } from "../../data/request";
import { type Row, textOf } from "../../data/result";
import { useFile } from "../../data/session";
import { adjust, go, param } from "../../state/url";
import { QueryTable } from "../../tables/query_table";
import { NO_SAMPLES } from "./flame_panel";
import { frameActions } from "./frame_actions";

interface FunctionTableProps {
  request: Request;
  naturalSort: string;
  whenEmpty?: string;
}

/** The result of `top` or `diff`. */
export function FunctionTable(props: FunctionTableProps): VNode {
  const file = useFile();
  const [by, search] = [param("by"), param("search")];
  const isOfFrames = !by || by === "type";
  const actions = (row: Row): Action[] => {
    if (by !== "thread" && by !== "process")
      return isOfFrames ? frameActions(file, textOf(row.name)) : [];
    const scope = { process: textOf(row.pid), thread: textOf(row.tid) };
    return [{ label: `Only this ${by}`, run: () => go({ ...scope, by: null }) }];
  };
  return (
    <QueryTable
      label="Functions"
      request={withOptions(props.request, { by, search })}
      naturalSort={props.naturalSort}
      actions={actions}
      whenEmpty={search ? `No name matches “${search}”.` : (props.whenEmpty ?? NO_SAMPLES)}
      isSelected={({ name }) => name === param("select")}
      onSelect={({ name }) => isOfFrames && adjust({ select: textOf(name) })}
    />
  );
}
