// The playground's page. Text from a program reaches the document only as `textContent`.
import { CompileError, Compiler, type Param, type Port } from "../faltung.js";
import { Editor } from "./editor.js";
import { lessons } from "./lessons.js";
import { type Data, draw, rangeOf, readPicture } from "./pictures.js";
import { fetchText, type Job, sourceName, whiteOf, Workshop } from "./workshop.js";

const part = <Part extends HTMLElement>(id: string): Part => document.getElementById(id) as Part;

function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  members: object = {},
): HTMLElementTagNameMap[Tag] {
  return Object.assign(document.createElement(tag), members);
}

function showFault(fault?: unknown): void {
  part("error").hidden = fault === undefined;
  part("error").textContent = fault instanceof Error ? fault.message : String(fault ?? "");
  document.body.classList.toggle("stale", fault !== undefined);
  if (fault !== undefined) part("status").textContent = "";
}

/** A slider about the value that it starts at, and a field that takes any other. */
function controlsFor(
  { name, type }: Param,
  start: number,
  comment: string,
  moved: (value: number) => void,
): HTMLElement[] {
  const reach = !Number.isFinite(start) || start === 0 ? 1 : start >= 0.25 && start < 1 ? 1 : 4 * Math.abs(start);
  const step = type === "i32" ? 1 : "any", id = `param-${name}`;
  const slider = element("input", {
    id,
    type: "range",
    min: start < 0 ? -reach : 0,
    max: reach,
    step,
    value: start,
  });
  const field = element("input", { type: "number", step, value: start, ariaLabel: name });
  slider.oninput = () => {
    field.valueAsNumber = type === "i32" ? slider.valueAsNumber : Number(slider.valueAsNumber.toPrecision(3));
    moved(field.valueAsNumber);
  };
  field.oninput = () => {
    if (Number.isNaN(field.valueAsNumber)) return;
    slider.value = field.value;
    moved(field.valueAsNumber);
  };
  return [
    element("label", { htmlFor: id, textContent: name }),
    slider,
    field,
    element("span", { className: "comment", textContent: comment }),
  ];
}

function figureOf(port: Port, data: Data, stretch: boolean): HTMLElement {
  const canvas = element("canvas", { role: "img", ariaLabel: port.name }), range = rangeOf(data);
  draw(canvas, data, stretch ? range : [0, whiteOf(port.type)]);
  const [least, most] = range.map((value) => Number(value.toPrecision(3)));
  const textContent = `${port.name}: ${port.type}[${port.shape.join(", ")}], from ${least} to ${most}`;
  const figure = element("figure");
  figure.append(canvas, element("figcaption", { textContent }));
  return figure;
}

/** What has changed since the result was shown. Each needs all that those before it need. */
enum Change {
  Nothing,
  Params,
  Text,
  Picture,
  Lesson,
}

class Playground {
  readonly #editor = new Editor(part("editor"), () => this.#afterTyping());
  #workshop?: Workshop;
  #job?: Job;
  #file?: File;
  #picture?: Data;
  /** Where the sliders stand, with the default that each had then. A new default in the text moves its slider. */
  #params = new Map<string, { value: number; default: number }>();
  #change = Change.Nothing;
  #busy = false;
  #typing?: number;

  constructor(readonly device: GPUDevice, readonly compiler: Compiler) {
    part("lesson").append(...lessons.map(({ title }) => element("option", { textContent: title })));
    part("lesson").onchange = () => this.update(Change.Lesson);
    part("picture").onchange = () => this.#open(part<HTMLInputElement>("picture").files?.[0]);
    document.ondragover = (event) => event.preventDefault();
    document.ondrop = (event) => {
      event.preventDefault();
      this.#open(event.dataTransfer?.files[0]);
    };
  }

  /** Changes that come while it works are taken together afterwards. */
  async update(change: Change): Promise<void> {
    this.#change = Math.max(this.#change, change);
    if (this.#busy) return;
    this.#busy = true;
    document.body.ariaBusy = "true";
    while (this.#change !== Change.Nothing) {
      const taken = this.#change;
      this.#change = Change.Nothing;
      await this.#apply(taken).catch((fault) => {
        showFault(fault);
        this.#editor.underline(
          fault instanceof CompileError ? fault.places.filter(({ file }) => file === sourceName) : [],
        );
      });
    }
    this.#busy = false;
    document.body.ariaBusy = String(this.#typing !== undefined);
  }

  #afterTyping(): void {
    clearTimeout(this.#typing);
    document.body.ariaBusy = "true";
    this.#typing = setTimeout(() => {
      this.#typing = undefined;
      this.update(Change.Text);
    }, 300);
  }

  #open(file?: File): void {
    this.#file = file;
    if (file) this.update(Change.Picture);
  }

  async #readFile(): Promise<void> {
    const file = this.#file;
    this.#file = undefined;
    if (!file) return;
    this.#picture = await readPicture(file).catch(() => {
      throw new Error(`cannot read ${file.name}: it is no picture that this browser knows`);
    });
  }

  async #apply(change: Change): Promise<void> {
    const lesson = lessons[part<HTMLSelectElement>("lesson").selectedIndex];
    if (change >= Change.Lesson) {
      this.#editor.text = await fetchText(lesson.file);
      this.#params.clear();
    }
    if (change >= Change.Picture) {
      await this.#readFile();
      this.#workshop = new Workshop(this.device, this.compiler, lesson, this.#picture);
    }
    if (change >= Change.Text) await this.#compile(change >= Change.Lesson ? lesson.params : undefined);
    if (!this.#job) return;
    const started = performance.now();
    const results = await this.#job.run(
      Object.fromEntries([...this.#params].map(([name, { value }]) => [name, value])),
    );
    const where = this.device.adapterInfo?.isFallbackAdapter ? ", with no GPU" : "";
    part("status").textContent = `Ran and read back in ${Math.ceil(performance.now() - started)} ms${where}`;
    part("outputs").replaceChildren(
      ...results.map(([port, data]) => figureOf(port, data, lesson.stretch ?? false)),
    );
    showFault();
  }

  async #compile(starts: Record<string, number> = {}): Promise<void> {
    part("status").textContent = "Compiling…";
    this.#job?.destroy();
    this.#job = undefined;
    const job = this.#job = await this.#workshop!.prepare(this.#editor.text);
    this.#editor.underline([]);
    part("plan").textContent = job.plan;
    const earlier = this.#params;
    this.#params = new Map();
    part("params").replaceChildren(...job.program.params.flatMap((param) => {
      const kept = earlier.get(param.name),
        start = Object.hasOwn(starts, param.name) ? starts[param.name] : param.default;
      const state = kept?.default === param.default ? kept : { value: start, default: param.default };
      this.#params.set(param.name, state);
      const comment = job.declarations.find(({ name }) => name === param.name)?.comment ?? "";
      return controlsFor(param, state.value, comment, (value) => {
        state.value = value;
        this.update(Change.Params);
      });
    }));
  }
}

async function start(): Promise<void> {
  const adapter = await navigator.gpu?.requestAdapter();
  if (!adapter) {
    const reason = isSecureContext ? "This browser has no WebGPU" : "WebGPU needs a page from https or localhost";
    throw new Error(`${reason}, and the playground cannot run without it.`);
  }
  const device = await adapter.requestDevice();
  device.lost.then(({ message }) => showFault(`The GPU was lost, so reload the page. ${message}`));
  await new Playground(device, await Compiler.load()).update(Change.Lesson);
}

start().catch(showFault);
