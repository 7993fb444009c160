// The frame around a live result: its state, its notes, and the command that gives its figures.
import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { type Failure, retryAll } from "../data/client";
import { type Request, routeOf, withOptions } from "../data/request";
import type { Result } from "../data/result";
import { useFile } from "../data/session";
import type { Answer } from "../data/use_answer";
import { SCOPE_KEYS, cleared, go, isOn } from "../state/url";
import { copyText } from "./menu";
import { Empty, FoldedNotes, Loading } from "./messages";

interface CommandBarProps {
  request: Request;
  status?: string;
  controls?: ComponentChildren;
}

function CommandBar({ request, status, controls }: CommandBarProps): VNode {
  const line = useFile().commandLine(request);
  const [copied, setCopied] = useState("");
  return (
    <footer class="command-bar">
      <code title={line}>{line}</code>
      <span class="faint">{status}</span>
      {controls}
      <button
        class="quiet"
        title="Copy the command that gives these figures"
        onClick={() => {
          copyText(line);
          setCopied(line);
        }}
      >
        {copied === line ? "Copied" : "Copy"}
      </button>
      <a
        class="button quiet"
        title="Download the whole table"
        href={routeOf(withOptions(request, { format: "csv" }))}
        download={`strata-${request.command.replace(" ", "-")}.csv`}
      >
        CSV
      </a>
    </footer>
  );
}

function WidenScope(): VNode | null {
  if (!SCOPE_KEYS.some(isOn)) return null;
  return <button onClick={() => go(cleared(SCOPE_KEYS))}>Look at the whole recording</button>;
}

export function Failed({ failure }: { failure: Failure }): VNode {
  return (
    <Empty title="No answer" text={failure.error} isError>
      {failure.isPassing ? <button onClick={retryAll}>Try again</button> : <WidenScope />}
    </Empty>
  );
}

export interface PanelText {
  title?: string;
  /** What to say when there are no rows. */
  whenEmpty?: string;
  /** For a panel beside another, which shows the same ones. */
  hidesNotes?: boolean;
  class?: string;
}

interface PanelProps extends PanelText, CommandBarProps {
  answer: Answer;
  children: (result: Result) => ComponentChildren;
}

export function Panel({ request, answer, children, ...props }: PanelProps): VNode {
  const { result, failure, isLoading } = answer;
  const content = (): ComponentChildren => {
    if (failure) return <Failed failure={failure} />;
    if (!result) return <Loading />;
    if (result.rows.length) return children(result);
    return (
      <Empty title="Nothing to show" text={props.whenEmpty}>
        <WidenScope />
      </Empty>
    );
  };
  return (
    <section class={`panel ${props.class ?? ""}`} aria-label={props.title} aria-busy={isLoading}>
      {props.title && <h2>{props.title}</h2>}
      <div class="panel-body">{content()}</div>
      {!props.hidesNotes && <FoldedNotes notes={(failure ?? result)?.notes ?? []} />}
      <CommandBar request={request} status={props.status} controls={props.controls} />
    </section>
  );
}
