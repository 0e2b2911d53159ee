// An exported folder, as docs/export.md describes it.

/** A fault in a program, in a folder or in how this module was called. The message is ready to show. */
export class FaltungError extends Error {
  override name = "FaltungError";
}

/** The contents of a folder's files, by their names. */
export type Files = ReadonlyMap<string, Uint8Array<ArrayBuffer>>;

export interface FileRecord {
  name: string;
  bytes: number;
  crc32: number;
}

/** A number, or `times * floor((the param + add) / divide) + plus`. */
export type Dimension = number | { param: number; add: number; divide: number; times: number; plus: number };

export interface Port {
  name: string;
  role: "input" | "const" | "output";
  /** As the language spells it: "f32". */
  type: string;
  shape: number[];
  strides: number[];
  buffer: number;
  offset: number;
  /** Of an input that is a state: the output with its next value. */
  state?: string;
  /** If its shape follows the extents. `shape` is then the largest. */
  dimensions?: Dimension[];
}

export interface Param {
  name: string;
  type: "i32" | "real";
  default: number;
  /** Only of an extent, which each run gives: from this up to the default. */
  least?: number;
}

export interface Image {
  format: string;
  width: number;
  height: number;
  layers?: number;
}

export interface Buffer {
  name: string;
  role: Port["role"] | "table" | "setup" | "scratch";
  pieces: number[];
  file?: FileRecord;
  image?: Image;
}

export interface Field {
  type: "i32" | "f32" | "f64";
  offset: number;
  param?: number;
  size?: number;
}

export interface Shader {
  name: string;
  file: FileRecord;
  entry: string;
  params: { binding: number; bytes: number; fields: Field[] };
}

export interface Dispatch {
  shader: number;
  groups: [number, number, number];
  bindings: { buffer: number; piece: number; written: boolean }[];
}

export interface Loop {
  repeat: { count: number } | { param: number; rounds_a_pass?: number };
  steps: Step[];
}

export type Step = Dispatch | Loop;

export interface Manifest {
  arrays: Port[];
  params: Param[];
  buffers: Buffer[];
  shaders: Shader[];
  setup: Step[];
  run: Step[];
}

export const manifestName = "manifest.json";

const crcTable = Int32Array.from({ length: 256 }, (_, crc) => {
  for (let bit = 0; bit < 8; ++bit) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  return crc;
});

function crc32(bytes: Uint8Array): number {
  return ~bytes.reduce((crc, byte) => (crc >>> 8) ^ crcTable[(crc ^ byte) & 255], -1) >>> 0;
}

function damaged(name: string, reason: string): FaltungError {
  return new FaltungError(`${name} is damaged: ${reason}; export the program again`);
}

function parseJson(
  text: string,
): Manifest & { format?: string; version?: number; target?: string; checksum?: number } {
  try {
    return JSON.parse(text) ?? {};
  } catch {
    throw damaged(manifestName, "it is not JSON");
  }
}

function fileNamed(files: Files, name: string): Uint8Array<ArrayBuffer> {
  const content = files.get(name);
  if (!content) throw new FaltungError(`cannot read ${name}: it is not among the files`);
  return content;
}

export function readManifest(files: Files): Manifest {
  const text = new TextDecoder().decode(fileNamed(files, manifestName));
  const manifest = parseJson(text);
  if (manifest.format !== "faltung") throw new FaltungError(`${manifestName} is not a manifest that Faltung wrote`);
  if (manifest.version !== 1 && manifest.version !== 2) {
    throw new FaltungError(
      `${manifestName} has version ${manifest.version}, and this module reads versions 1 and 2`,
    );
  }
  const summed = text.slice(0, text.lastIndexOf('"checksum"')).replace(/[ \t\r\n]/g, "");
  if (crc32(new TextEncoder().encode(summed)) !== manifest.checksum) {
    throw damaged(manifestName, "it does not match its checksum");
  }
  if (manifest.target !== "wgsl") {
    throw new FaltungError(`the folder holds ${manifest.target}; export the program with --target wgsl`);
  }
  for (const param of manifest.params) param.default = Number(String(param.default).replace("inf", "Infinity"));
  return manifest;
}

/** The files that lie beside the manifest. */
export function filesOf(manifest: Manifest): FileRecord[] {
  return [...manifest.shaders, ...manifest.buffers].flatMap((holder) => holder.file ?? []);
}

/** After a check of its checksum. */
export function contentOf(files: Files, file: FileRecord): Uint8Array<ArrayBuffer> {
  const content = fileNamed(files, file.name);
  if (crc32(content) !== file.crc32) throw damaged(file.name, "it does not match its checksum");
  return content;
}

/** Each dispatch once. */
export function dispatchesOf(steps: Step[]): Dispatch[] {
  return steps.flatMap((step) => "repeat" in step ? dispatchesOf(step.steps) : [step]);
}
