// Light or dark: as the address says, or else as the system does.
import { adjust, param } from "./url";

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

let theme = "";
/** Going back to an address from before the choice does not undo it. */
let chosen = "";

export function isDark(): boolean {
  return theme === "dark";
}

export function applyTheme(): void {
  chosen = param("theme") || chosen;
  const wanted = chosen || (systemIsDark.matches ? "dark" : "light");
  if (wanted !== theme) document.documentElement.dataset.theme = theme = wanted;
}

export function toggleTheme(): void {
  adjust({ theme: isDark() ? "light" : "dark" });
}

export function onSystemThemeChange(listener: () => void): void {
  systemIsDark.addEventListener("change", listener);
}

/** A variable of styles/theme.css, for drawing on a canvas. */
export function themeValue(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}
