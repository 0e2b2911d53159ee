// A compiled program on a device. Nothing here needs the compiler.
import { extentsOfCount, extentsOfShape, type Params, portAt } from "./extents.js";
import {
  contentOf,
  FaltungError,
  type Files,
  filesOf,
  manifestName,
  type Param,
  type Port,
  readManifest,
  type Shader,
} from "./manifest.js";
import { type Loaded, Recorder } from "./recorder.js";
import { cannotBind, isResource, requireFeatures, type Resource, shapeIn } from "./resources.js";
import { bytesOf, checked, createPieces, download, type HostArray } from "./transfers.js";

type Given = Record<string, HostArray | Resource | number>;

async function pipelineOf(device: GPUDevice, files: Files, shader: Shader): Promise<GPUComputePipeline> {
  const code = new TextDecoder().decode(contentOf(files, shader.file));
  const module = await checked(device, () => device.createShaderModule({ label: shader.name, code }));
  try {
    const compute = { module, entryPoint: shader.entry };
    return await device.createComputePipelineAsync({ label: shader.name, layout: "auto", compute });
  } catch (fault) {
    throw new FaltungError(`the device refused ${shader.name}: ${(fault as Error).message}`);
  }
}

export class Program {
  readonly #loaded: Loaded;

  private constructor(loaded: Loaded) {
    this.#loaded = loaded;
  }

  /** From the files of `faltung export --target wgsl`, or of `Compiler.compile`. */
  static async load(device: GPUDevice, files: Files): Promise<Program> {
    const manifest = readManifest(files);
    requireFeatures(device, manifest.buffers);
    const pipelines = await Promise.all(manifest.shaders.map((shader) => pipelineOf(device, files, shader)));
    const tables = new Map<number, GPUBuffer[]>();
    await checked(device, () => {
      manifest.buffers.forEach(({ file, pieces }, number) => {
        if (file) tables.set(number, createPieces(device, pieces, contentOf(files, file)));
      });
    });
    return new Program({ device, manifest, pipelines, tables });
  }

  /** From the address of such a folder. */
  static async fetch(device: GPUDevice, folder: string | URL): Promise<Program> {
    const files = new Map<string, Uint8Array<ArrayBuffer>>();
    const get = async (name: string): Promise<void> => {
      const address = `${String(folder).replace(/\/$/, "")}/${encodeURIComponent(name)}`;
      const response = await fetch(address);
      if (!response.ok) throw new FaltungError(`cannot read ${address}: the server says ${response.status}`);
      files.set(name, new Uint8Array(await response.arrayBuffer()));
    };
    await get(manifestName);
    await Promise.all(filesOf(readManifest(files)).map((file) => get(file.name)));
    return Program.load(device, files);
  }

  /** The inputs, consts and outputs. */
  get arrays(): readonly Port[] {
    return this.#loaded.manifest.arrays;
  }

  get params(): readonly Param[] {
    return this.#loaded.manifest.params;
  }

  /** Every array needs a resource, except an output that replaces an input. It allocates the scratch. */
  bind(resources: Record<string, Resource>): Recorder {
    return new Recorder(this.#loaded, resources);
  }

  /** Of the array of that name, in a run with those extents. */
  shapeOf(name: string, extents: Params = {}): number[] {
    return this.#portAt(name, extents).shape;
  }

  /**
   * New buffers for the array of that name, which hold `content` or zeros. They have room for the largest extents,
   * and `content` has the shape for those given. The caller destroys them.
   */
  createBuffers(name: string, content?: HostArray, extents: Params = {}): GPUBuffer[] {
    const port = this.#port(name);
    const { pieces, image } = this.#loaded.manifest.buffers[port.buffer];
    if (image) throw cannotBind(name, "it is an image, and needs a GPUTexture or a view");
    return createPieces(this.#loaded.device, pieces, content && bytesOf(this.#portAt(name, extents), content));
  }

  /** What those buffers hold after all the work that has been submitted. */
  async read(name: string, buffers: GPUBuffer[], extents: Params = {}): Promise<HostArray> {
    return await download(this.#loaded.device, this.#portAt(name, extents), buffers);
  }

  /**
   * Sets up, runs once, and returns the outputs that were given no resource. Each input and const is an array on the
   * host or a resource, and each param a number. So is each extent that those arrays do not tell. For many runs,
   * `bind` is quicker.
   */
  async run(given: Given): Promise<Record<string, HostArray>> {
    const { device } = this.#loaded;
    const made = new Map<number, GPUBuffer[]>();
    const params = this.#paramsIn(given);
    let recorder: Recorder | undefined;
    try {
      await checked(device, () => {
        recorder = this.bind(this.#resourcesFor(given, params, made));
        const encoder = device.createCommandEncoder();
        recorder.recordSetup(encoder);
        recorder.record(encoder, params);
        device.queue.submit([encoder.finish()]);
      });
      const wanted = this.arrays.filter((port) => port.role === "output" && made.has(port.buffer));
      const results = wanted.map(async (
        { name, buffer },
      ) => [name, await this.read(name, made.get(buffer)!, params)]);
      return Object.fromEntries(await Promise.all(results));
    } finally {
      recorder?.destroy();
      for (const buffer of [...made.values()].flat()) buffer.destroy();
    }
  }

  /** Frees the tables. Its Recorders are then of no use. */
  destroy(): void {
    for (const buffer of [...this.#loaded.tables.values()].flat()) buffer.destroy();
  }

  #port(name: string): Port {
    const port = this.arrays.find((array) => array.name === name);
    if (!port) throw cannotBind(name, "the program has no array of that name");
    return port;
  }

  #portAt(name: string, extents: Params): Port {
    return portAt(this.#loaded.manifest, this.#port(name), extents);
  }

  /** The numbers, and the other extents from the inputs. */
  #paramsIn(given: Given): Params {
    const { manifest } = this.#loaded;
    const numbers = Object.entries(given).filter((entry): entry is [string, number] =>
      typeof entry[1] === "number"
    );
    let params: Params = Object.fromEntries(numbers);
    for (const port of this.arrays.filter(({ role }) => role === "input")) {
      const value = given[port.name];
      if (value instanceof GPUTexture) {
        params = { ...extentsOfShape(manifest, port, shapeIn(port, value)), ...params };
      } else if (ArrayBuffer.isView(value)) {
        params = { ...extentsOfCount(manifest, port, value.length / (port.type === "c64" ? 2 : 1)), ...params };
      }
    }
    return params;
  }

  /** Adds to `made` the buffers for the arrays on the host, by their numbers. */
  #resourcesFor(given: Given, params: Params, made: Map<number, GPUBuffer[]>): Record<string, Resource> {
    const resources = new Map<string, Resource>();
    const make = (name: string, content?: HostArray): void => {
      const buffers = this.createBuffers(name, content, params);
      made.set(this.#port(name).buffer, buffers);
      resources.set(name, buffers);
    };
    for (const [name, value] of Object.entries(given)) {
      if (typeof value === "number") continue;
      if (isResource(value)) resources.set(name, value);
      else if (this.#port(name).role === "output") {
        throw cannotBind(name, "an output on the host is returned, not given");
      } else if (value) make(name, value);
    }
    const bound = new Set([...resources.keys()].map((name) => this.#port(name).buffer));
    for (const { name, role, buffer } of this.arrays) {
      if (role === "output" && !bound.has(buffer)) make(name);
    }
    return Object.fromEntries(resources);
  }
}
