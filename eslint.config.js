import js from "@eslint/js";
import globals from "globals";

const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML"];

export default [
  { ignores: ["host/web/worker/engine"] },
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
  { files: ["host/web/**"], languageOptions: { globals: globals.browser } },
  { files: ["guest-sdk/js/**", "tests/languages/**"], languageOptions: { globals: globals.worker } },
  { files: ["tests/browser/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
