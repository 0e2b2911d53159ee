// Records a program into the page's own command encoders.
import { extentIn, type Params, portAt } from "./extents.js";
import { type Dispatch, dispatchesOf, FaltungError, type Manifest, type Step } from "./manifest.js";
import { bufferUsage, cannotBind, piecesIn, requireRoom, type Resource } from "./resources.js";

/** What a Program has put on its device. */
export interface Loaded {
  device: GPUDevice;
  manifest: Manifest;
  /** By shader. */
  pipelines: GPUComputePipeline[];
  /** By buffer and piece. */
  tables: Map<number, GPUBuffer[]>;
}

/** Each shader's params start at a multiple of this, which is the most that a device may ask for. */
const blockBytes = 256;

function valuesOf(manifest: Manifest, params: Params): number[] {
  const values = manifest.params.map((param) => param.default);
  for (const [name, value] of Object.entries(params)) {
    const number = manifest.params.findIndex((param) => param.name === name);
    if (number < 0) throw new FaltungError(`the program has no param '${name}'`);
    const whole = manifest.params[number].type === "i32";
    if (typeof value !== "number" || (whole && value !== (value | 0))) {
      throw new FaltungError(
        `'${name}' takes ${whole ? "a whole number that fits an i32" : "a number"}, not ${value}`,
      );
    }
    values[number] = value;
  }
  return values;
}

function writeBlocks(manifest: Manifest, values: number[], blocks: DataView): void {
  manifest.shaders.forEach((shader, number) => {
    for (const { type, offset, param, size } of shader.params.fields) {
      const set = ({ i32: "setInt32", f32: "setFloat32", f64: "setFloat64" } as const)[type];
      blocks[set](number * blockBytes + offset, size ?? values[param!], true);
    }
  });
}

/** A program bound to the page's buffers and textures. `Program.bind` makes one. It never submits or waits. */
export class Recorder {
  readonly #loaded: Loaded;
  readonly #resources: Record<string, Resource>;
  /** What all that come from one `bind` share. */
  readonly #own: { pieces: Map<number, GPUBuffer[]>; blocks: GPUBuffer; setUp: boolean };
  readonly #groups = new Map<Dispatch, GPUBindGroup>();

  constructor(loaded: Loaded, resources: Record<string, Resource>, sibling?: Recorder) {
    this.#loaded = loaded;
    this.#resources = resources;
    const bound = this.#bindArrays();
    this.#own = sibling ? sibling.#own : this.#allocate();
    for (const [number, pieces] of [...loaded.tables, ...this.#own.pieces]) {
      bound.set(number, pieces.map((buffer) => ({ buffer })));
    }
    for (const step of dispatchesOf([...loaded.manifest.setup, ...loaded.manifest.run])) {
      this.#groups.set(step, this.#groupOf(step, bound));
    }
  }

  /** Another Recorder, with some inputs and outputs changed, such as a canvas's next texture. They share one setup. */
  with(changed: Record<string, Resource>): Recorder {
    for (const { name, role } of this.#loaded.manifest.arrays) {
      if (role === "const" && Object.hasOwn(changed, name)) {
        throw cannotBind(name, "a new const needs a new `bind`");
      }
    }
    return new Recorder(this.#loaded, { ...this.#resources, ...changed }, this);
  }

  /** Must run once before the first run, and again after a const has changed. */
  recordSetup(encoder: GPUCommandEncoder): void {
    this.#record(encoder, this.#loaded.manifest.setup, {});
    this.#own.setUp = true;
  }

  /** One run, as one compute pass. The params are copied, so an encoder may hold runs with different ones. */
  record(encoder: GPUCommandEncoder, params: Params = {}): void {
    if (!this.#own.setUp) throw new FaltungError("recordSetup must come before the first run");
    const { arrays, params: declared } = this.#loaded.manifest;
    declared.forEach(({ least }, number) => least && extentIn(this.#loaded.manifest, params, number));
    for (const port of arrays.filter(({ name }) => Object.hasOwn(this.#resources, name))) {
      requireRoom(portAt(this.#loaded.manifest, port, params), this.#resources[port.name]);
    }
    this.#record(encoder, this.#loaded.manifest.run, params);
  }

  /** Frees the scratch and setup's results, which those made by `with` use too. Submit what was recorded first. */
  destroy(): void {
    for (const buffer of [...this.#own.pieces.values(), this.#own.blocks].flat()) buffer.destroy();
  }

  #bindArrays(): Map<number, GPUBindingResource[]> {
    const { arrays, buffers } = this.#loaded.manifest;
    const bound = new Map<number, GPUBindingResource[]>();
    for (const [name, resource] of Object.entries(this.#resources)) {
      const array = arrays.find((array) => array.name === name);
      if (!array) throw cannotBind(name, "the program has no array of that name");
      if (bound.has(array.buffer)) {
        throw cannotBind(name, "it works in place, and the array that it shares is bound");
      }
      bound.set(array.buffer, piecesIn(array, resource, buffers[array.buffer]));
    }
    const missing = arrays.find((array) => !bound.has(array.buffer));
    if (missing) throw new FaltungError(`nothing is given for '${missing.name}'`);
    this.#refuseOverlaps(bound);
    return bound;
  }

  /** WebGPU would notice only those within one dispatch. */
  #refuseOverlaps(bound: Map<number, GPUBindingResource[]>): void {
    const { arrays } = this.#loaded.manifest;
    const uses = Object.entries(this.#resources).flatMap(([name, resource]) => {
      const number = arrays.find((array) => array.name === name)!.buffer;
      const written = arrays.some((array) => array.buffer === number && array.role === "output");
      return bound.get(number)!.map((piece) => {
        const { buffer = resource, offset = 0, size = 1 } = piece as GPUBufferBinding;
        return { name, written, buffer, offset, end: offset + size };
      });
    });
    for (const a of uses.filter((use) => use.written)) {
      const b = uses.find((b) => b !== a && b.buffer === a.buffer && a.offset < b.end && b.offset < a.end);
      if (b) throw cannotBind(a.name, `it is written, and overlaps '${b.name}'`);
    }
  }

  #allocate(): { pieces: Map<number, GPUBuffer[]>; blocks: GPUBuffer; setUp: boolean } {
    const { device, manifest } = this.#loaded;
    const pieces = new Map<number, GPUBuffer[]>();
    manifest.buffers.forEach(({ name: label, role, pieces: sizes }, number) => {
      if (role !== "setup" && role !== "scratch") return;
      pieces.set(number, sizes.map((size) => device.createBuffer({ label, size, usage: bufferUsage.storage })));
    });
    const size = blockBytes * manifest.shaders.length;
    const blocks = device.createBuffer({ label: "params", size, usage: bufferUsage.uniform | bufferUsage.copyTo });
    return { pieces, blocks, setUp: false };
  }

  #groupOf({ shader, bindings }: Dispatch, bound: Map<number, GPUBindingResource[]>): GPUBindGroup {
    const { device, manifest, pipelines } = this.#loaded;
    const entries = bindings.map(({ buffer, piece }, binding) => ({
      binding,
      resource: bound.get(buffer)![piece],
    }));
    const { binding, bytes: size } = manifest.shaders[shader].params;
    if (size > 0) {
      entries.push({ binding, resource: { buffer: this.#own.blocks, offset: shader * blockBytes, size } });
    }
    return device.createBindGroup({ layout: pipelines[shader].getBindGroupLayout(0), entries });
  }

  #record(encoder: GPUCommandEncoder, steps: Step[], params: Params): void {
    const { device, manifest, pipelines } = this.#loaded;
    const values = valuesOf(manifest, params);
    const { size } = this.#own.blocks;
    const blocks = device.createBuffer({ size, usage: bufferUsage.copyFrom, mappedAtCreation: true });
    writeBlocks(manifest, values, new DataView(blocks.getMappedRange()));
    blocks.unmap();
    encoder.copyBufferToBuffer(blocks, 0, this.#own.blocks, 0, size);

    const pass = encoder.beginComputePass();
    const perform = (step: Step): void => {
      if ("repeat" in step) {
        const { repeat } = step;
        const passes = "count" in repeat ? repeat.count : values[repeat.param] / (repeat.rounds_a_pass ?? 1);
        for (let done = 0; done < passes; ++done) step.steps.forEach(perform);
        return;
      }
      pass.setPipeline(pipelines[step.shader]);
      pass.setBindGroup(0, this.#groups.get(step)!);
      pass.dispatchWorkgroups(...step.groups);
    };
    steps.forEach(perform);
    pass.end();
  }
}
