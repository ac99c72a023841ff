// What the page does. Text from a shader only ever becomes text nodes.

import { explain } from "spirvkit";
import { element, highlighted, passesOf } from "./views.js";

/** @import { Explanation, Options } from "spirvkit" */

const byId = (/** @type {string} */ id) => /** @type {any} */ (document.getElementById(id));
const form = byId("form");

/** @type {{ name: string, source: string | ArrayBuffer }} */
let input = { name: "lighting.spvasm", source: await (await fetch("../lighting.spvasm")).text() };
let runs = 0;

/** @returns {Options} */
function chosenOptions() {
  const { target, level, more } = Object.fromEntries(new FormData(form));
  const output = target === "wgsl" ? {} : { emit: "spirv", target_env: target || undefined };
  return { ...output, level, ...JSON.parse(`${more}`.trim() || "{}") };
}

async function run() {
  const number = ++runs;
  byId("name").textContent = input.name;
  byId("status").value = number === 1 ? "Loading the translator" : "Working";
  document.body.ariaBusy = "true";
  let outcome;
  try {
    outcome = await explain(input.source, chosenOptions());
  } catch (error) {
    outcome = /** @type {Explanation} */ ({ steps: [], error });
  }
  if (number !== runs) return;
  show(outcome);
  document.body.ariaBusy = "false";
}

/** @param {Explanation} outcome */
function show(outcome) {
  const { steps, error } = outcome;
  byId("status").value = error ? "Refused" : `${steps.length} passes ran`;
  byId("passes").replaceChildren(passesOf(steps));
  byId("sizes").hidden = byId("save").hidden = Boolean(error);
  if (error) {
    showMessages("error", error.diagnostics ?? [{ code: "options", message: error.message }]);
    byId("output").replaceChildren(element("span", "comment", "There is no output. The message says why."));
    byId("report").replaceChildren();
    return;
  }
  const { code, text, report } = outcome;
  showMessages("warning", report.diagnostics);
  showSizes(report.input_bytes, report.output_bytes);
  byId("change").hidden = code === text; // text and binary do not compare
  byId("output").replaceChildren(highlighted(text));
  byId("report").replaceChildren(highlighted(JSON.stringify({ ...report, passes: undefined }, null, 2)));
  const save = byId("save");
  URL.revokeObjectURL(save.href);
  save.href = URL.createObjectURL(new Blob([code], { type: "application/octet-stream" }));
  save.download =
    input.name.replace(/\.spv(asm)?$/, "") + (report.wgsl ? ".wgsl" : code === text ? ".txt" : ".spv");
}

/** @param {string} kind @param {Partial<import("spirvkit").Diagnostic>[]} diagnostics */
function showMessages(kind, diagnostics) {
  const items = diagnostics.map(({ code, message, advice, instruction, file, line }) => {
    const place = [instruction, file && `${file}:${line}`].filter(Boolean).join(", ");
    const parts = Object.entries({ b: code, code: place, p: message, i: advice });
    return element("li", kind, ...parts.flatMap(([tag, text]) => (text ? [element(tag, "", text)] : [])));
  });
  byId("messages").replaceChildren(...items);
}

/** @param {number} before @param {number} after */
function showSizes(before, after) {
  byId("change").textContent = (after / before - 1).toLocaleString("en", {
    style: "percent",
    signDisplay: "exceptZero",
  });
  for (const [id, value] of Object.entries({ before, after })) {
    Object.assign(byId(id), { max: Math.max(before, after), value });
    byId(id).nextElementSibling.textContent = `${value.toLocaleString("en")} B`;
  }
}

/** @param {File | undefined} file */
async function open(file) {
  if (!file) return;
  input = { name: file.name, source: await file.arrayBuffer() };
  await run();
}

form.onsubmit = (/** @type {Event} */ event) => event.preventDefault();
form.onchange = (/** @type {any} */ { target }) => (target.files ? open(target.files[0]) : run());
byId("file").onclick = () => (byId("file").value = ""); // so that the same file can be read again
ondragover = (event) => {
  event.preventDefault();
  byId("drop").className = "over";
};
ondragleave = () => (byId("drop").className = "");
ondrop = (event) => {
  event.preventDefault();
  byId("drop").className = "";
  open(event.dataTransfer?.files[0]);
};
document.querySelector("nav")?.addEventListener("change", (/** @type {any} */ { target }) => {
  for (const view of document.querySelectorAll(".view"))
    view.toggleAttribute("hidden", view.id !== target.value);
});
run();
