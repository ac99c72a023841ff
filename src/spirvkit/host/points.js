// Drawing points as quads.

import { fail } from "./basics.js";
import { Fetching } from "./fetching.js";

/** @import { RenderOptions, Takes } from "./library.js" */
/** @import { Pipeline } from "./pipelines.js" */
/** @import { PointPlan } from "./plan.js" */

export class Points {
  /** @param {Pipeline} pipeline @param {PointPlan} plan @param {RenderOptions<Takes>} options */
  constructor(pipeline, plan, { buffers = [], primitive, depthStencil }) {
    const { name, stages } = pipeline;
    const topology = primitive?.topology ?? "triangle-list";
    if (topology !== "point-list") fail(`${name} was built with --points, so it cannot draw a ${topology}`);
    this.plan = plan;
    /** What takes the place of the caller's state. A point has no bias. */
    this.state = {
      buffers: [],
      primitive: { ...primitive, ...plan.primitive },
      depthStencil: depthStencil && { ...depthStencil, depthBias: 0, depthBiasSlopeScale: 0 },
    };
    this.values = pipeline.blockOf("points");
    const locations = plan.attributes[stages[0].name];
    this.fetching = new Fetching(pipeline, plan, locations, buffers, ", with --points,");
  }
}
