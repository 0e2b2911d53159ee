#!/usr/bin/env python3
"""Draws docs/speed.svg from the tables of docs/performance.md."""

import re
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

DOCS = Path(__file__).parent.parent / "docs"
ROW = re.compile(r"^\| `(\S+)` \|.*\| ([\d.]+)x \| ([\d.]+)x", re.MULTILINE)


def draw(axes: Axes, page: str, title: str) -> None:
    rows = ROW.findall(page.split(f"### {title}\n")[1].split("\n#")[0])
    names = [name for name, _, _ in rows]
    axes.barh(names, [float(speedup) for _, speedup, _ in rows], color="#4c83c3", label="Faltung")
    for name, speedup, _ in rows:
        axes.text(0.08, name, speedup, color="white", fontsize=8, verticalalignment="center")
    axes.plot([float(target) for _, _, target in rows], names, "|", color="#c0392b", markersize=12, label="target")
    axes.axvline(1, color="black", linewidth=0.8, label="cuFFT")
    axes.set(title=title, xlabel="speed-up over cuFFT", ylim=(len(rows) - 0.4, -0.6))
    axes.spines[["top", "right"]].set_visible(False)


def main() -> None:
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "faltung", "font.size": 9})
    page = (DOCS / "performance.md").read_text()
    figure = Figure(figsize=(9, 4.6), layout="constrained")
    for place, title in enumerate(("Pipelines", "Plain transforms"), 1):
        draw(figure.add_subplot(1, 2, place), page, title)
    figure.axes[1].legend(frameon=False)
    figure.savefig(DOCS / "speed.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
