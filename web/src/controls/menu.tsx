import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

export interface Action {
  label: string;
  run: () => void;
  startsGroup?: boolean;
}

interface Opening {
  x: number;
  y: number;
  actions: Action[];
}

const MARGIN = 8;

function Menu({ x, y, actions, onClose }: Opening & { onClose: () => void }): VNode {
  const element = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const menu = element.current;
    if (!menu) return;
    menu.showModal();
    menu.style.left = `${Math.max(0, Math.min(x, innerWidth - menu.offsetWidth - MARGIN))}px`;
    menu.style.top = `${Math.max(0, Math.min(y, innerHeight - menu.offsetHeight - MARGIN))}px`;
  }, []);
  const onKeyDown = (event: KeyboardEvent): void => {
    event.stopPropagation();
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const items = [...(element.current?.querySelectorAll("button") ?? [])];
    const at = items.findIndex((item) => item === document.activeElement);
    items.at((at + step) % items.length)?.focus();
  };
  const close = (event: Event): void => {
    event.preventDefault();
    element.current?.close();
  };
  return (
    <dialog
      ref={element}
      class="menu"
      role="menu"
      onClose={onClose}
      onKeyDown={onKeyDown}
      onClick={close}
      onContextMenu={close}
    >
      {actions.map((action) => (
        <button
          role="menuitem"
          class={action.startsGroup ? "starts-group" : ""}
          onClick={(event) => {
            close(event);
            action.run();
          }}
        >
          {action.label}
        </button>
      ))}
    </dialog>
  );
}

export type OpenMenu = (x: number, y: number, actions: Action[]) => void;

/** A context menu: what to draw, and the function that opens it. */
export function useMenu(): [VNode | null, OpenMenu] {
  const [opening, setOpening] = useState<Opening | null>(null);
  return [
    opening && <Menu {...opening} onClose={() => setOpening(null)} />,
    (x, y, actions) => setOpening(actions.length ? { x, y, actions } : null),
  ];
}

export function isMenuKey(event: KeyboardEvent): boolean {
  return (
    event.key === "m" || event.key === "ContextMenu" || (event.key === "F10" && event.shiftKey)
  );
}

/** Where the browser allows no clipboard, as over plain HTTP, the text is shown for copying. */
export function copyText(text: string): void {
  if (isSecureContext) void navigator.clipboard.writeText(text);
  else prompt("Copy this:", text);
}
