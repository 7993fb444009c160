import type { ComponentChildren, VNode } from "preact";
import { isDark, toggleTheme } from "../state/theme";

export function Masthead({ children }: { children: ComponentChildren }): VNode {
  return (
    <header class="masthead">
      <span class="logo">
        <span aria-hidden>
          <i />
          <i />
          <i />
        </span>
        strata
      </span>
      {children}
      <button class="quiet" title="Change the theme" onClick={toggleTheme}>
        {isDark() ? "Light" : "Dark"}
      </button>
    </header>
  );
}
