// Notes on the data, and what stands in for a view that has nothing to show.
import type { ComponentChildren, VNode } from "preact";
import type { Note } from "../data/result";
import { capitalised } from "../format";

/** Text in which `backticks` mark commands. */
export function Prose({ text }: { text: string }): VNode {
  const pieces = text.split(/(?<![\w\]])`([^`]+)`/);
  return <>{pieces.map((piece, i) => (i % 2 ? <code>{piece}</code> : piece))}</>;
}

export function Notes({ notes }: { notes: Note[] }): VNode | null {
  if (!notes.length) return null;
  return (
    <ul class="notes" aria-label="Notes on the data">
      {notes.map(({ kind, text }) => (
        <li>
          <span class={`badge ${kind === "info" ? "" : "warning"}`}>
            {kind === "info" ? "note" : kind.replaceAll("_", " ")}
          </span>
          <span>
            <Prose text={text} />
          </span>
        </li>
      ))}
    </ul>
  );
}

interface EmptyProps {
  title: string;
  text?: string;
  isError?: boolean;
  children?: ComponentChildren;
}

export function Empty({ title, text, isError, children }: EmptyProps): VNode {
  return (
    <div class="empty" role={isError ? "alert" : "status"}>
      <h3>{title}</h3>
      {text && (
        <p>
          <Prose text={/^\S*[./]/.test(text) ? text : capitalised(text)} />
        </p>
      )}
      {children}
    </div>
  );
}

export function Loading(): VNode {
  return (
    <div class="empty loading" aria-busy>
      Loading…
    </div>
  );
}
