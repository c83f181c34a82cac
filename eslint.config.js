import js from "@eslint/js";
import globals from "globals";

const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML"];

export default [
  { ignores: ["host/web/worker/engine", "host/bindings/js/**/dist"] },
  js.configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "no-var": "error",
      "prefer-const": "error",
      "no-restricted-properties": [
        "error",
        ...markup.map((property) => ({ property, message: "Players' and scripts' text must stay text." })),
      ],
    },
  },
  { files: ["host/web/**", "host/bindings/js/example/**"], languageOptions: { globals: globals.browser } },
  { files: ["host/bindings/js/*.js"], languageOptions: { globals: globals.node } },
  {
    // These two folders are the npm package, which has no DOM in it and nothing of the built-in page.
    files: ["host/web/client/**", "host/web/worker/**"],
    rules: {
      "no-restricted-globals": ["error", "document", "window", "location", "localStorage", "sessionStorage"],
      "no-restricted-imports": ["error", { patterns: [{ regex: "^\\.\\./(?!worker/)" }] }],
    },
  },
  { files: ["guest-sdk/js/**", "tests/languages/**"], languageOptions: { globals: globals.worker } },
  { files: ["tests/browser/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
