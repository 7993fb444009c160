// What can be done with a function, from its row or its box.
import { type Action, copyText } from "../../controls/menu";
import type { OpenFile } from "../../data/session";
import { splitName } from "../../format";
import { go, param, params } from "../../state/url";
import { RESHAPED } from "./stack_options";

function addPattern(key: string, pattern: string): () => void {
  return () => go({ ...RESHAPED, [key]: [...new Set([...params(key), pattern])] });
}

export function zoomAction(path: string[]): Action {
  return { label: "Zoom in on this", run: () => go({ zoom: path, toggle: null }) };
}

export function frameActions(file: OpenFile, name: string): Action[] {
  const show = (tab: string) => () => go({ view: "stacks", tab, select: name });
  const module = splitName(name).module.slice(0, -1);
  const isComparing = param("view") === "compare";
  const actions: (Action | false)[] = [
    { label: `Callers and callees${isComparing ? " in the new file" : ""}`, run: show("callers") },
    !isComparing && file.offers("source") && { label: "Source lines", run: show("source") },
    {
      label: "Include only stacks with it",
      run: addPattern("include", `=${name}`),
      startsGroup: true,
    },
    { label: "Exclude stacks with it", run: addPattern("exclude", `=${name}`) },
    { label: "Fold it into its callers", run: addPattern("fold", `=${name}`) },
    module !== "" && {
      label: `Group module ${module}`,
      run: addPattern("group", `${module}!->module ${module}`),
    },
    { label: "Copy the name", run: () => copyText(name), startsGroup: true },
  ];
  return actions.filter((action) => action !== false);
}
