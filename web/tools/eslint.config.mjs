// Paths are relative to the project's root, where web/lint runs ESLint.
import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

export default typescript.config(
  { ignores: ["build/", ".cache/", "**/node_modules/"] },
  js.configs.recommended,
  { files: ["**/*.{ts,tsx}"], extends: [typescript.configs.strict] },
  { files: ["web/{src,flame}/**"], languageOptions: { globals: globals.browser } },
  // Browser tests hold code for both sides.
  {
    ignores: ["web/{src,flame}/**"],
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
  },
  {
    rules: {
      eqeqeq: ["error", "always", { null: "ignore" }],
      "max-lines-per-function": ["error", 90],
      "no-var": "error",
      "prefer-const": "error",
      // Names from a trace must stay text.
      "no-restricted-syntax": [
        "error",
        {
          selector: "[name=/^(innerHTML|outerHTML|insertAdjacentHTML|dangerouslySetInnerHTML)$/]",
          message: "Build elements, and set their text.",
        },
      ],
    },
  },
);
