import { type VNode, render } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { applyTheme, onSystemThemeChange } from "./state/theme";
import { onUrlChange } from "./state/url";
import { useRedraw } from "./state/use_redraw";

/** Draws the page now, and again whenever the address or the theme changes. */
export function mount(page: () => VNode): void {
  function Root(): VNode {
    const redraw = useRedraw();
    useLayoutEffect(() => {
      onUrlChange(redraw);
      onSystemThemeChange(redraw);
    }, []);
    applyTheme();
    return page();
  }
  render(<Root />, document.body.appendChild(document.createElement("div")));
}
