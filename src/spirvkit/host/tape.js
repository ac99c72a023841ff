// The commands of a pass, held back until it ends, so that work which a draw needs can be encoded before it.

const [PIPELINE, BIND_GROUP, IMMEDIATES, CALL, VERTICES, INDICES] = [0, 1, 2, 3, 4, 5];
const [DRAW, DRAW_INDEXED, INDIRECT, INDEXED_INDIRECT, DISPATCH, DISPATCH_INDIRECT] = [6, 7, 8, 9, 10, 11];
const ITEMS = 6; // for each command: its code and its arguments

/** Its lists are used again, so recording allocates nothing once they are long enough. */
export class Tape {
  /** @type {any[]} */
  #items = [];
  #length = 0;
  #words = new Uint32Array(1024);
  #wordCount = 0;

  /**
   * For the next command that takes a list of words.
   * @param {number} word
   */
  addWord(word) {
    if (this.#wordCount === this.#words.length) {
      const longer = new Uint32Array(2 * this.#wordCount);
      longer.set(this.#words);
      this.#words = longer;
    }
    this.#words[this.#wordCount++] = word;
  }

  /** @param {GPURenderPipeline | GPUComputePipeline} pipeline */
  setPipeline(pipeline) {
    this.#add(PIPELINE, pipeline);
  }

  /** @param {number} number @param {GPUBindGroup} group @param {number} offsets how many words are its */
  setBindGroup(number, group, offsets) {
    this.#add(BIND_GROUP, number, group, this.#wordCount - offsets, offsets);
  }

  /** @param {Uint32Array} words @param {number} count */
  setImmediates(words, count) {
    for (let n = 0; n < count; n++) this.addWord(words[n]);
    this.#add(IMMEDIATES, this.#wordCount - count, count);
  }

  /** @param {(pass: any) => void} commands */
  call(commands) {
    this.#add(CALL, commands);
  }

  /** @param {number} slot @param {GPUBuffer} buffer @param {number} offset @param {number} [size] */
  setVertexBuffer(slot, buffer, offset, size) {
    this.#add(VERTICES, slot, buffer, offset, size);
  }

  /** @param {GPUBuffer} buffer @param {GPUIndexFormat} format @param {number} offset @param {number} [size] */
  setIndexBuffer(buffer, format, offset, size) {
    this.#add(INDICES, buffer, format, offset, size);
  }

  /** @param {number} vertices @param {number} instances @param {number} firstVertex @param {number} firstInstance */
  draw(vertices, instances, firstVertex, firstInstance) {
    this.#add(DRAW, vertices, instances, firstVertex, firstInstance);
  }

  /** @type {(indices: number, instances: number, first: number, base: number, firstInstance: number) => void} */
  drawIndexed(indices, instances, first, base, firstInstance) {
    this.#add(DRAW_INDEXED, indices, instances, first, base, firstInstance);
  }

  /** @param {boolean} isIndexed @param {GPUBuffer} buffer @param {number} offset */
  drawIndirect(isIndexed, buffer, offset) {
    this.#add(isIndexed ? INDEXED_INDIRECT : INDIRECT, buffer, offset);
  }

  /** @param {number} x @param {number} y @param {number} z */
  dispatch(x, y, z) {
    this.#add(DISPATCH, x, y, z);
  }

  /** @param {GPUBuffer} buffer @param {number} offset */
  dispatchIndirect(buffer, offset) {
    this.#add(DISPATCH_INDIRECT, buffer, offset);
  }

  /**
   * Give the commands to a pass of WebGPU, and forget them.
   * @param {any} pass
   */
  play(pass) {
    const [items, words] = [this.#items, this.#words];
    for (let at = 0; at < this.#length; at += ITEMS) {
      const code = items[at],
        a = items[at + 1],
        b = items[at + 2],
        c = items[at + 3],
        d = items[at + 4];
      if (code === BIND_GROUP) pass.setBindGroup(a, b, words, c, d);
      else if (code === DRAW) pass.draw(a, b, c, d);
      else if (code === DRAW_INDEXED) pass.drawIndexed(a, b, c, d, items[at + 5]);
      else if (code === VERTICES) pass.setVertexBuffer(a, b, c, d);
      else if (code === INDICES) pass.setIndexBuffer(a, b, c, d);
      else if (code === PIPELINE) pass.setPipeline(a);
      else if (code === INDIRECT) pass.drawIndirect(a, b);
      else if (code === INDEXED_INDIRECT) pass.drawIndexedIndirect(a, b);
      else if (code === DISPATCH) pass.dispatchWorkgroups(a, b, c);
      else if (code === DISPATCH_INDIRECT) pass.dispatchWorkgroupsIndirect(a, b);
      else if (code === IMMEDIATES) pass.setImmediates(0, words, a, b);
      else a(pass);
    }
    items.fill(0, 0, this.#length); // so that it keeps no resource alive
    this.#length = this.#wordCount = 0;
  }

  /** @type {(code: number, a?: any, b?: any, c?: any, d?: any, e?: any) => void} */
  #add(code, a, b, c, d, e) {
    const items = this.#items,
      at = this.#length;
    items[at] = code;
    items[at + 1] = a;
    items[at + 2] = b;
    items[at + 3] = c;
    items[at + 4] = d;
    items[at + 5] = e;
    this.#length += ITEMS;
  }
}
