// Notes on the data, and what stands in for a view that has nothing to show.
import type { ComponentChildren, VNode } from "preact";
import type { Note } from "../data/result";
import { capitalised } from "../format";

/** Text in which `backticks` mark commands. */
export function Prose({ text }: { text: string }): VNode {
  const pieces = text.split(/(?<![\w\]])`([^`]+)`/);
  return <>{pieces.map((piece, i) => (i % 2 ? <code>{piece}</code> : piece))}</>;
}

function Badge({ kind }: { kind: string }): VNode {
  return kind === "info" ? (
    <span class="badge">note</span>
  ) : (
    <span class="badge warning">{kind.replaceAll("_", " ")}</span>
  );
}

export function Notes({ notes }: { notes: Note[] }): VNode {
  return (
    <ul class="notes" aria-label="Notes on the data">
      {notes.map(({ kind, text }) => (
        <li>
          <Badge kind={kind} />
          <span>
            <Prose text={text} />
          </span>
        </li>
      ))}
    </ul>
  );
}

/** One line with every kind of note and the first text, which opens to show them all. */
export function FoldedNotes({ notes }: { notes: Note[] }): VNode | null {
  if (!notes[0]) return null;
  return (
    <details class="folded-notes">
      <summary>
        {[...new Set(notes.map(({ kind }) => kind))].map((kind) => (
          <Badge kind={kind} />
        ))}
        <span class="first">
          <Prose text={notes[0].text} />
        </span>
        <span class="more">{notes.length > 1 ? `${notes.length} notes` : "1 note"}</span>
      </summary>
      <Notes notes={notes} />
    </details>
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
