// The compiler, which is WebAssembly and is fetched only when it is asked for.
import { FaltungError, type Files } from "./manifest.js";

export interface SourceOptions {
  /** For messages. */
  name?: string;
  /** The text of each file that the program imports, by its path. */
  imports?: Record<string, string>;
}

export interface CompileOptions extends SourceOptions {
  /** Free sizes, and overrides of `size` statements. */
  sizes?: Record<string, number>;
  /** Sizes that each run chooses, with the largest of each. */
  upTo?: Record<string, number>;
  /** The shapes of inputs and consts, which give the other free sizes. */
  shapes?: Record<string, number[]>;
  /** The arrays that are textures, with their formats: "sampled", "rgba16f". */
  images?: Record<string, string>;
  /** A device's. Without them the program keeps to WebGPU's default limits. */
  limits?: GPUSupportedLimits;
}

/** What a program says about one name. All text is as the source spells it. */
export interface Declaration {
  kind: "input" | "const" | "param" | "size" | "output";
  name: string;
  type?: string;
  dimensions: string[];
  default: string;
  comment: string;
}

export interface Compiled {
  /** As `faltung export --target wgsl` writes them. */
  files: Files;
  /** As `faltung explain` prints it. */
  plan: string;
}

/** A stretch of one line. Lines and columns count from 1, and columns and lengths count code points. */
export interface Place {
  file: string;
  line: number;
  column: number;
  length: number;
  message: string;
}

/** The compiler's refusal, with each place in the source that its message points at. */
export class CompileError extends FaltungError {
  override name = "CompileError";
  readonly places: Place[];

  constructor(text: string) {
    super(text);
    const marks = text.matchAll(/^(?! )(.*?):(\d+):(\d+): error: ([^]*?)\n \2 \| .*\n +\| +(\^+)$/gm);
    this.places = [...marks].map(([, file, line, column, message, carets]) => {
      return { file, line: Number(line), column: Number(column), length: carets.length, message };
    });
  }
}

type Entry<Result> = (request: object) => Result | { error: string };

interface Entries {
  describe: Entry<{ declarations: Declaration[]; freeSizes: string[] }>;
  compile: Entry<Compiled>;
}

function call<Result extends object>(entry: Entry<Result>, request: object): Result {
  const answer = entry(request);
  if ("error" in answer) throw new CompileError(answer.error);
  return answer;
}

/** By the names that the tool's `--limit` takes. */
function ourLimits(limits: GPUSupportedLimits): Record<string, number> {
  return {
    shared_bytes: limits.maxComputeWorkgroupStorageSize,
    threads: Math.min(limits.maxComputeInvocationsPerWorkgroup, limits.maxComputeWorkgroupSizeX),
    max_groups: limits.maxComputeWorkgroupsPerDimension,
    max_binding_bytes: Math.floor(Math.min(limits.maxStorageBufferBindingSize, limits.maxBufferSize) / 256) * 256,
    max_bindings: limits.maxStorageBuffersPerShaderStage,
  };
}

/** Its calls are synchronous and need no device, so they may as well be made in a worker. */
export class Compiler {
  readonly #entries: Entries;

  private constructor(entries: Entries) {
    this.#entries = entries;
  }

  static async load(): Promise<Compiler> {
    const { default: instantiate } = await import(new URL("./faltung-wasm.js", import.meta.url).href);
    return new Compiler(await instantiate());
  }

  /** The names that a program declares, and the sizes that the data or the caller must give. */
  describe(source: string, options: SourceOptions = {}): { declarations: Declaration[]; freeSizes: string[] } {
    const { name = "<source>", imports = {} } = options;
    return call(this.#entries.describe, { source, name, imports });
  }

  compile(source: string, options: CompileOptions = {}): Compiled {
    const { name = "<source>", imports = {}, upTo = {}, shapes = {}, images = {} } = options;
    const least = Object.fromEntries(Object.keys(upTo).map((extent) => [`${extent}.least`, 1]));
    const sizes = { ...options.sizes, ...upTo, ...least };
    const limits = options.limits && ourLimits(options.limits);
    return call(this.#entries.compile, { source, name, imports, sizes, shapes, images, limits });
  }
}
