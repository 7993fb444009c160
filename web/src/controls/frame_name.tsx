import type { VNode } from "preact";
import { splitName } from "../format";

/** A function's name, with its module and its parameters set back. */
export function FrameName({ name }: { name: string }): VNode {
  const { module, method, signature } = splitName(name);
  return (
    <>
      <span class="faint">{module}</span>
      {method}
      <span class="faint">{signature}</span>
    </>
  );
}

function StackFrame({ name }: { name: string }): VNode {
  const { module, method } = splitName(name);
  return (
    <li title={name}>
      {method} <span class="faint">{module.slice(0, -1)}</span>
    </li>
  );
}

/** Frames joined by semicolons, root first, shown with the innermost on top. */
export function StackList({ title, stack }: { title: string; stack: string }): VNode {
  const names = stack.split(";").reverse();
  return (
    <section class="stack" aria-label={title}>
      <h3>{title}</h3>
      {stack ? (
        <ol>
          {names.map((name) => (
            <StackFrame name={name} />
          ))}
        </ol>
      ) : (
        <p class="faint">Not recorded.</p>
      )}
    </section>
  );
}
