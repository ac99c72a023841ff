// What `dist.py` writes as dist/facts.js, so that the sources can be checked without a build.

export declare const version: string;
export declare const build: string;
export declare const runtime: import("pyodide").Lockfile["info"];
