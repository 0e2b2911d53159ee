// Finds data for a program's arrays, compiles it, and runs it.
import {
  type Compiler,
  type Declaration,
  FaltungError,
  type HostArray,
  type Params,
  type Port,
  Program,
  type Recorder,
} from "../faltung.js";
import { checked } from "../transfers.js";
import { type Lesson, type Maker, night, tune } from "./lessons.js";
import type { Data } from "./pictures.js";

export const sourceName = "program.fal";

export async function fetchText(file: string): Promise<string> {
  const response = await fetch(new URL(file, import.meta.url));
  if (!response.ok) throw new FaltungError(`cannot read ${file}: the server says ${response.status}`);
  return response.text();
}

/** The count that stands for white, as in the tool's pictures. */
export function whiteOf(type: string): number {
  return { u8: 255, u16: 65535 }[type] ?? 1;
}

/** A program with its data on the device, ready to run with any params. */
export interface Job {
  program: Program;
  plan: string;
  declarations: Declaration[];
  run(params: Params): Promise<[Port, Data][]>;
  destroy(): void;
}

export class Workshop {
  /** What the makers gave, for the lesson and the picture at hand. */
  readonly #made = new Map<Maker, Data>();

  constructor(
    readonly device: GPUDevice,
    readonly compiler: Compiler,
    readonly lesson: Lesson,
    readonly picture?: Data,
  ) {}

  async prepare(source: string, name: string = sourceName, sizes: Record<string, number> = {}): Promise<Job> {
    const { declarations } = this.compiler.describe(source, { name });
    const given = new Map<string, Data>();
    for (const declaration of declarations.filter(({ kind }) => kind === "input" || kind === "const")) {
      given.set(declaration.name, await this.#dataFor(declaration));
    }
    const shapes = Object.fromEntries([...given].map(([array, data]) => [array, data.shape]));
    const { files, plan } = this.compiler.compile(source, { name, sizes, shapes, limits: this.device.limits });
    const program = await Program.load(this.device, files);
    const contents = new Map<string, HostArray>();
    for (const port of program.arrays.filter(({ name }) => given.has(name))) {
      contents.set(port.name, await this.#stored(given.get(port.name)!, port.type));
    }
    return { program, plan, declarations, ...await checked(this.device, () => this.#bind(program, contents)) };
  }

  #bind(program: Program, contents: Map<string, HostArray>): Pick<Job, "run" | "destroy"> {
    const buffers = new Map(
      program.arrays.map(({ name }) => [name, program.createBuffers(name, contents.get(name))]),
    );
    const recorder: Recorder = program.bind(Object.fromEntries(buffers));
    const submit = (record: (encoder: GPUCommandEncoder) => void): void => {
      const encoder = this.device.createCommandEncoder();
      record(encoder);
      this.device.queue.submit([encoder.finish()]);
    };
    submit((encoder) => recorder.recordSetup(encoder));
    const shown = async (port: Port): Promise<[Port, Data]> => {
      return [port, await this.#real(port, await program.read(port.name, buffers.get(port.name)!))];
    };
    return {
      run: async (params) => {
        await checked(this.device, () => submit((encoder) => recorder.record(encoder, params)));
        return Promise.all(program.arrays.filter(({ role }) => role === "output").map(shown));
      },
      destroy: () => [recorder, program, ...[...buffers.values()].flat()].forEach((owner) => owner.destroy()),
    };
  }

  async #dataFor({ name, dimensions }: Declaration): Promise<Data> {
    const rank = dimensions.filter((dimension) => dimension !== "...").length;
    const makers = this.lesson.makers ?? {};
    if (rank < 1 || rank > 3) {
      throw new FaltungError(`the playground has a sound and a picture, and no data for '${name}'`);
    }
    const maker = Object.hasOwn(makers, name) ? makers[name] : rank === 1 ? tune : undefined;
    const data = maker ? await this.#make(maker) : this.picture ?? await this.#make(this.lesson.picture ?? night);
    if (data.shape.length === 2 && rank === 3) return { ...data, shape: [...data.shape, 1] };
    if (data.shape.length !== 3 || rank !== 2) return data;
    const values = await this.#evaluate(`input x: f32[${data.shape}]\noutput y = mean(x, 2)`, data.values);
    return { shape: data.shape.slice(0, 2), values: values as Data["values"] };
  }

  async #make(maker: Maker): Promise<Data> {
    if (!this.#made.has(maker)) {
      const job = await this.prepare(await fetchText(maker.file), maker.file, maker.sizes);
      this.#made.set(maker, (await job.run({}).finally(job.destroy))[0][1]);
    }
    return this.#made.get(maker)!;
  }

  async #stored({ values }: Data, type: string): Promise<HostArray> {
    if (type === "f32") return values;
    return await this.#evaluate(`input x: f32[${values.length}]\noutput y: ${type} = x * ${whiteOf(type)}`, values);
  }

  /** A complex value gives its magnitude. */
  async #real({ type, shape }: Port, array: HostArray): Promise<Data> {
    const source = `input x: ${type}[${shape.reduce((a, b) => a * b, 1)}]\noutput y: f32 = ${
      type === "c64" ? "abs(x)" : "x"
    }`;
    return { shape, values: (type === "f32" ? array : await this.#evaluate(source, array)) as Data["values"] };
  }

  async #evaluate(source: string, x: HostArray): Promise<HostArray> {
    const program = await Program.load(this.device, this.compiler.compile(source).files);
    return (await program.run({ x }).finally(() => program.destroy())).y;
  }
}
