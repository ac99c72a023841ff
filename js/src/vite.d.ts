import type { Plugin } from "vite";

export interface Settings {
  /** Which imports are manifests. The default is all that end in `.toml`. */
  include?: RegExp;
  /** Whether to write `NAME.d.toml.ts` beside a manifest, for TypeScript's `allowArbitraryExtensions`. */
  types?: boolean;
}

export default function spirvkit(settings?: Settings): Plugin;
