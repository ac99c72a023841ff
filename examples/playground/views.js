// Code and diffs as elements.

/** @import { Step } from "spirvkit" */

const TOKEN =
  /(?<comment>\/\/.*|^ *;.*)|(?<string>"(?:[^"\\\n]|\\.)*")|(?<name>[@%]\w+)|(?<keyword>\b(?:Op[A-Z]\w+|fn|let|var|const|override|struct|return|if|else|for|while|loop|continuing|continue|break|switch|case|default|discard|enable)\b)|(?<number>\b\d[\w.]*)/gm;
const MOST_HIGHLIGHTED = 300_000; // characters
const MOST_DIFF_LINES = 5000;
const TAGS = { "+": "ins", "-": "del", " ": "span", "@": "hr" };

/** @param {string} tag @param {string} className @param {(Node | string)[]} children */
export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

/** WGSL, assembly or JSON. @param {string} text */
export function highlighted(text) {
  const parts = new DocumentFragment();
  let end = 0;
  for (const match of text.slice(0, MOST_HIGHLIGHTED).matchAll(TOKEN)) {
    const [kind] = Object.entries(match.groups ?? {}).find(([, token]) => token) ?? [""];
    parts.append(text.slice(end, match.index), element("span", kind, match[0]));
    end = match.index + match[0].length;
  }
  parts.append(text.slice(end));
  return parts;
}

/** @param {Step[]} steps */
export function passesOf(steps) {
  const changing = steps.filter((each) => each.changes.length > 0);
  const note = `${changing.length} of ${steps.length} passes changed the module. Open one to see how.`;
  return element("div", "", element("p", "", steps.length ? note : "No pass ran."), ...changing.map(passOf));
}

/** A diff is only made when it is opened. @param {Step} step */
function passOf({ name, seconds, size_before, size_after, changes }) {
  const growth = size_after - size_before;
  const summary = element(
    "summary",
    "",
    element("b", "", name),
    element("span", "", `${(seconds * 1000).toFixed(1)} ms`),
    element("span", "", `${size_after.toLocaleString("en")} B`),
    element(
      "span",
      growth < 0 ? "shrank" : growth > 0 ? "grew" : "",
      growth.toLocaleString("en", { signDisplay: "exceptZero" }),
    ),
  );
  const details = element("details", "", summary);
  details.addEventListener("toggle", () => details.append(diffOf(changes)), { once: true });
  return details;
}

/** @param {Step["changes"]} changes */
function diffOf(changes) {
  const lines = changes
    .slice(0, MOST_DIFF_LINES)
    .map(([mark, text]) => element(TAGS[mark], "", mark === "@" ? "" : `${mark} ${text}`));
  const left = changes.length - lines.length;
  return element("pre", "", ...lines, left > 0 ? `${left} more lines are not shown.` : "");
}
