import { type VNode, render } from "preact";
import { applyTheme, onSystemThemeChange } from "./state/theme";
import { onUrlChange } from "./state/url";

/** Draws the page now, and again whenever the address or the theme changes. */
export function mount(page: () => VNode): void {
  const root = document.body.appendChild(document.createElement("div"));
  const draw = (): void => {
    applyTheme();
    render(page(), root);
  };
  onUrlChange(draw);
  onSystemThemeChange(draw);
  draw();
}
