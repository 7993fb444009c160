import { type Action, copyText } from "../../controls/menu";
import { type Row, textOf } from "../../data/result";
import { go } from "../../state/url";

export function typeActions(type: string): Action[] {
  return [
    { label: "Paths to roots", run: () => go({ view: "heap", tab: "paths", type }) },
    { label: "List its objects", run: () => go({ view: "heap", tab: "objects", type }) },
    { label: "Copy the name", run: () => copyText(type) },
  ];
}

export function objectActions(object: string): Action[] {
  return [
    { label: "Path to its root", run: () => go({ view: "heap", tab: "paths", object }) },
    { label: "Its references", run: () => go({ view: "heap", tab: "object", object }) },
  ];
}

/** For a node of a tree, which stands for objects of one type and gives the address of one. */
export function nodeActions({ type, address }: Row): Action[] {
  if (!address) return [];
  const object = textOf(address);
  const run = (): void => go({ view: "heap", tab: "object", object });
  return [
    ...typeActions(textOf(type)),
    { label: `References of ${object}`, run, startsGroup: true },
  ];
}
