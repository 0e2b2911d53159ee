// A compiled program on a device. Nothing here needs the compiler.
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
import { type Loaded, type Params, Recorder } from "./recorder.js";
import { cannotBind, isResource, requireFeatures, type Resource } from "./resources.js";
import { bytesOf, checked, createPieces, download, type HostArray } from "./transfers.js";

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

  /** New buffers for the array of that name, which hold `content` or zeros. The caller destroys them. */
  createBuffers(name: string, content?: HostArray): GPUBuffer[] {
    const port = this.#port(name);
    const { pieces, image } = this.#loaded.manifest.buffers[port.buffer];
    if (image) throw cannotBind(name, "it is an image, and needs a GPUTexture or a view");
    return createPieces(this.#loaded.device, pieces, content && bytesOf(port, content));
  }

  /** What those buffers hold after all the work that has been submitted. */
  read(name: string, buffers: GPUBuffer[]): Promise<HostArray> {
    return download(this.#loaded.device, this.#port(name), buffers);
  }

  /**
   * Sets up, runs once, and returns the outputs that were given no resource. Each input and const is an array on the
   * host or a resource, and each param a number. For many runs, `bind` is quicker.
   */
  async run(given: Record<string, HostArray | Resource | number>): Promise<Record<string, HostArray>> {
    const { device } = this.#loaded;
    const made = new Map<number, GPUBuffer[]>();
    let recorder: Recorder | undefined;
    try {
      await checked(device, () => {
        const [resources, params] = this.#sort(given, made);
        recorder = this.bind(resources);
        const encoder = device.createCommandEncoder();
        recorder.recordSetup(encoder);
        recorder.record(encoder, params);
        device.queue.submit([encoder.finish()]);
      });
      const wanted = this.arrays.filter((port) => port.role === "output" && made.has(port.buffer));
      const results = wanted.map(async ({ name, buffer }) => [name, await this.read(name, made.get(buffer)!)]);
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

  /** Tells the params from the arrays, and adds to `made` the buffers for those on the host, by their numbers. */
  #sort(given: Parameters<Program["run"]>[0], made: Map<number, GPUBuffer[]>): [Record<string, Resource>, Params] {
    const resources = new Map<string, Resource>(), params = new Map<string, number>();
    const make = (name: string, content?: HostArray): void => {
      const buffers = this.createBuffers(name, content);
      made.set(this.#port(name).buffer, buffers);
      resources.set(name, buffers);
    };
    for (const [name, value] of Object.entries(given)) {
      if (typeof value === "number") params.set(name, value);
      else if (isResource(value)) resources.set(name, value);
      else if (this.#port(name).role === "output") {
        throw cannotBind(name, "an output on the host is returned, not given");
      } else if (value) make(name, value);
    }
    const bound = new Set([...resources.keys()].map((name) => this.#port(name).buffer));
    for (const { name, role, buffer } of this.arrays) {
      if (role === "output" && !bound.has(buffer)) make(name);
    }
    return [Object.fromEntries(resources), Object.fromEntries(params)];
  }
}
