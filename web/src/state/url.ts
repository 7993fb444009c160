// The page's whole state, kept after the # of its address. Any change draws the page again.
import { type Options, optionPairs } from "../data/request";
import { afterPaint } from "./after_paint";

export const SCOPE_KEYS = ["process", "thread", "start", "end", "frames"];
export const SWITCH_KEYS = ["no-kernel", "repair-stacks", "idle"];
export const PATTERN_KEYS = [
  "preset",
  "group",
  "fold",
  "include",
  "exclude",
  "fold-percent",
  "recursion",
  "hide",
  ...SWITCH_KEYS,
];
/** These go along to other views; the rest belong to the view that set them. */
const SHARED_KEYS = ["theme", "file", "base", "metric", "snapshot", ...SCOPE_KEYS, ...PATTERN_KEYS];

/** Browsers stop a page that rewrites its address as fast as a held key repeats. */
const WRITE_INTERVAL_MS = 120;

let pendingWrite = 0;
let lastWrite = 0;
/** The step that is not yet in the history, or "". */
let pendingStep = "";
let state = new URLSearchParams(location.hash.slice(1));
const listeners: (() => void)[] = [];

/** "" if it is not set. */
export function param(key: string): string {
  return state.get(key) ?? "";
}

export function params(key: string): string[] {
  return state.getAll(key);
}

export function isOn(key: string): boolean {
  return state.has(key);
}

export function numberParam(key: string): number | undefined {
  const value = Number.parseFloat(param(key));
  return Number.isFinite(value) ? value : undefined;
}

/** The choice that is set, or else the first. */
export function choiceParam<T extends { id: string }>(key: string, choices: [T, ...T[]]): T {
  return choices.find(({ id }) => id === param(key)) ?? choices[0];
}

export function picked(keys: string[]): Options {
  return Object.fromEntries(keys.map((key) => [key, param(key)]));
}

export function cleared(keys: string[]): Options {
  return Object.fromEntries(keys.map((key) => [key, null]));
}

/** A change that names a view starts it afresh. */
export function linkTo(change: Options): string {
  const kept = [...state].filter(
    ([key]) => !(key in change) && (!("view" in change) || SHARED_KEYS.includes(key)),
  );
  return `#${new URLSearchParams([...optionPairs(change), ...kept])}`;
}

function recordStep(): void {
  if (pendingStep) history.pushState(null, "", pendingStep);
  pendingStep = "";
}

function adopt(hash: string): void {
  clearTimeout(pendingWrite);
  state = new URLSearchParams(hash.slice(1));
  for (const listener of listeners) listener();
}

/** A step that Back undoes. */
export function go(change: Options): void {
  recordStep();
  pendingStep = linkTo(change);
  adopt(pendingStep);
  afterPaint(recordStep);
}

/** A small adjustment, such as moving the selection, which Back skips. */
export function adjust(change: Options): void {
  recordStep();
  const hash = linkTo(change);
  adopt(hash);
  const write = (): void => {
    lastWrite = performance.now();
    history.replaceState(null, "", hash);
  };
  const wait = lastWrite + WRITE_INTERVAL_MS - performance.now();
  if (wait > 0) pendingWrite = setTimeout(write, wait);
  else write();
}

export function onUrlChange(listener: () => void): void {
  listeners.push(listener);
}

// A link that is followed meanwhile wins.
addEventListener("popstate", () => (pendingStep = ""));
addEventListener("hashchange", () => adopt(location.hash));
