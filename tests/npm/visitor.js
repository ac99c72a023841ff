// Uses the playground as a visitor would, and posts what it saw.

import { close, createTranslator, translate } from "spirvkit";

const found = { views: [], failure: null };
const textOf = (selector) =>
  [...document.querySelectorAll(selector)].map((each) => each.textContent).join("\n");
const pause = () => new Promise((resolve) => setTimeout(resolve, 100));

async function look() {
  do await pause();
  while (document.body.ariaBusy !== "false");
  for (const each of document.querySelectorAll("details")) each.open = true;
  await pause();
  const parts = ["name", "output", "messages", "sizes"].map((id) => [id, textOf(`#${id}`)]);
  const isPlanted = document.getElementById("planted") !== null;
  found.views.push({ ...Object.fromEntries(parts), diffs: textOf("ins, del"), isPlanted });
}

function drop(bytes, name) {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([bytes], name));
  document.body.ariaBusy = "true";
  dispatchEvent(new DragEvent("drop", { dataTransfer }));
  return look();
}

async function visit() {
  const bytes = await (await fetch("named.spv")).arrayBuffer();
  await look();
  await drop(bytes, "<img src=x id=planted>");
  const target = document.querySelector("[name=target]");
  target.value = "vulkan1.1";
  target.dispatchEvent(new Event("change", { bubbles: true }));
  await look();
  await drop(new Uint8Array(20), "junk.spv");

  // A translator that cannot start a worker still has what the browser kept.
  await translate(bytes);
  close();
  globalThis.Worker = undefined;
  found.kept = (await createTranslator().translate(bytes)).code;
}

visit()
  .catch((error) => (found.failure = error.stack))
  .then(() => fetch("/", { method: "POST", body: JSON.stringify(found) }));
