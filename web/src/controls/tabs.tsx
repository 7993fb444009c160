import type { VNode } from "preact";
import type { Options } from "../data/request";
import { linkTo } from "../state/url";
import type { Choice } from "./fields";

interface TabsProps {
  label: string;
  choices: Choice[];
  current: string;
  change: (id: string) => Options;
  class?: string;
}

/** Links, so that each can be opened in a new browser tab. */
export function Tabs({ label, choices, current, change, ...props }: TabsProps): VNode {
  return (
    <nav class={props.class ?? "tabs"} aria-label={label}>
      {choices.map((choice) => (
        <a href={linkTo(change(choice.id))} aria-current={choice.id === current && "page"}>
          {choice.label}
        </a>
      ))}
    </nav>
  );
}
