/** @import { Diagnostic } from "./index.js" */

export class SpirvkitError extends Error {
  name = "SpirvkitError";

  /** @param {{ message: string, diagnostics: Diagnostic[] }} failure */
  constructor({ message, diagnostics }) {
    super(message);
    this.code = diagnostics[0].code;
    this.diagnostics = diagnostics;
  }
}

/** @param {string} code @param {string} message */
export function errorOf(code, message) {
  const place = { instruction: null, file: null, line: null, column: null };
  return new SpirvkitError({ message, diagnostics: [{ code, message, advice: null, ...place }] });
}
