import js from "@eslint/js";
import globals from "globals";

// Run from the checkout's root, so that it covers public/ too.
export default [
  { ignores: ["**/test-results", "**/playwright-report"] },
  js.configs.recommended,
  { files: ["end2end/**"], languageOptions: { globals: globals.node } },
  { files: ["public/**", "end2end/tests/**"], languageOptions: { globals: globals.browser } },
];
