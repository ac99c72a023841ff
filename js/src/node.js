import { spawn } from "./node-thread.js";
import { translatorOf } from "./translator.js";

export { version } from "../dist/facts.js";
export { SpirvkitError } from "./errors.js";

/** @type {typeof import("./index.js").createTranslator} */
export const createTranslator = ({ cache = new Map() } = {}) => translatorOf(spawn, cache);

export const { translate, explain, start, close } = createTranslator();
