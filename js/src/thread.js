// The worker that runs Python. It starts when it is first asked, and again after it has died.

import { errorOf } from "./errors.js";

/** @typedef {{ json: string, sources: (Uint8Array | string)[] }} Request */
/** @typedef {{ json: string, files: string[] }} Reply */
/** @typedef {{ post(request: Request): void, rest?(): void, end(): void }} Port */
/** @typedef {(hear: (message: Reply | { fault: string }) => void) => Port} Spawn */

export class Thread {
  /** @type {Port | undefined} */
  #port;
  /** @type {{ request: Request, resolve(reply: Reply): void, reject(error: Error): void }[]} */
  #waiting = [];
  #spawn;

  /** @param {Spawn} spawn */
  constructor(spawn) {
    this.#spawn = spawn;
  }

  /** @param {Request} request @returns {Promise<Reply>} */
  ask(request) {
    return new Promise((resolve, reject) => {
      if (this.#waiting.length === 0) this.#post(request);
      this.#waiting.push({ request, resolve, reject });
    });
  }

  /** @param {string} why */
  end(why) {
    this.#port?.end();
    this.#port = undefined;
    for (const { reject } of this.#waiting.splice(0)) reject(errorOf("worker-lost", why));
  }

  /** @param {Request} request */
  #post(request) {
    if (!this.#port) {
      const port = this.#spawn((message) => port === this.#port && this.#hear(message));
      this.#port = port;
    }
    this.#port.post(request);
  }

  /** @param {Reply | { fault: string }} message */
  #hear(message) {
    if ("fault" in message) return this.end(`the translator's worker failed: ${message.fault}`);
    this.#waiting.shift()?.resolve(message);
    if (this.#waiting.length > 0) this.#post(this.#waiting[0].request);
    else this.#port?.rest?.();
  }
}
