import { createRequire } from "node:module";

// scripts/test.py installs the packages beside node, where `import` does not look.
const require = createRequire(`${process.execPath}/../../lib/`);
const { browser, node } = require("globals");

export default [
  { ignores: [".tools", ".venv", "build", "dist", "js/dist"] },
  require("@eslint/js").configs.recommended,
  { languageOptions: { globals: { ...browser, ...node } } },
];
