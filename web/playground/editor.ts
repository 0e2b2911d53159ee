// The program's text, in CodeMirror 5.
import type { Place } from "../faltung.js";

interface Position {
  line: number;
  ch: number;
}

/** As much of CodeMirror as is used here. */
interface Instance {
  getValue(): string;
  setValue(text: string): void;
  getLine(line: number): string | undefined;
  markText(from: Position, to: Position, options: object): unknown;
  getAllMarks(): { clear(): void }[];
  on(event: "change", handler: (instance: Instance, change: { origin?: string }) => void): void;
}

declare const CodeMirror: {
  (parent: HTMLElement, options: object): Instance;
  defineSimpleMode(name: string, states: object): void;
};

const tokens = [
  { regex: /#.*/, token: "comment" },
  { regex: /"[^"]*"|'[^']*'/, token: "string" },
  {
    regex: /\s*(?:input|const|param|size|state|output|def|import|repeat|until|return)(?=\s+[^=\s])/,
    token: "keyword",
    sol: true,
  },
  { regex: /(?:b?f16|f32|f64|c64|c128|[iu]8|[iu]16|i32|i64|bool)\b/, token: "type" },
  { regex: /(?:\d[\d_]*\.?[\d_]*|\.\d+)(?:e[+-]?\d+)?j?/i, token: "number" },
  { regex: /\w+(?=\()/, token: "def" },
  { regex: /\w+/, token: null },
];

export class Editor {
  readonly #view: Instance;

  /** `edited` is called after each change that the user makes. */
  constructor(parent: HTMLElement, edited: () => void) {
    CodeMirror.defineSimpleMode("faltung", { start: tokens });
    const options = { mode: "faltung", theme: "faltung", lineNumbers: true, lineWrapping: true, dragDrop: false };
    this.#view = CodeMirror(parent, { ...options, indentUnit: 4, screenReaderLabel: "The program" });
    this.#view.on("change", (_, change) => change.origin !== "setValue" && edited());
  }

  get text(): string {
    return this.#view.getValue();
  }

  set text(text: string) {
    this.#view.setValue(text);
  }

  /** These and no others. A place at the end of a line marks its last character. */
  underline(places: Place[]): void {
    for (const mark of this.#view.getAllMarks()) mark.clear();
    for (const { line, column, length, message } of places) {
      const characters = [...this.#view.getLine(line - 1) ?? ""];
      const first = Math.max(0, Math.min(column, characters.length) - 1);
      const at = (count: number): Position => ({ line: line - 1, ch: characters.slice(0, count).join("").length });
      this.#view.markText(at(first), at(first + length), { className: "mistake", attributes: { title: message } });
    }
  }
}
