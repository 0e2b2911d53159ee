#!/usr/bin/env python3
"""Runs the lessons on generated data, checks each result, and redraws the gallery's pictures."""

import argparse
import sys
from pathlib import Path

from runner import draw
from runner.lessons import LESSONS
from runner.tool import EXAMPLES, LessonError, Tool


def main() -> int:
    root = EXAMPLES.parent
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lessons", nargs="*", metavar="LESSON", help="such as 06_wiener; without any, all")
    parser.add_argument("--faltung", type=Path, default=root / "build/faltung", help="the tool")
    parser.add_argument("--small", action="store_true", help="use the tests' sizes, and leave the gallery alone")
    parser.add_argument("--pictures", type=Path, metavar="FOLDER", help="draw there, not in docs/gallery")
    args = parser.parse_args()
    if not args.faltung.is_file():
        parser.error(f"there is no {args.faltung}; run scripts/build faltung")
    names = [Path(name).stem for name in args.lessons or sorted(EXAMPLES.glob("*.fal"))]
    if unknown := [name for name in names if name not in LESSONS]:
        parser.error(f"runner/lessons.py has no {unknown[0]}; it has {', '.join(LESSONS)}")
    folder = args.pictures or (None if args.small else root / "docs/gallery")

    failures = 0
    for name in names:
        print(name, flush=True)
        try:
            picture = LESSONS[name](Tool(args.faltung.resolve(), args.small))
        except LessonError as fault:
            print(f"  FAILED: {fault}", flush=True)
            failures += 1
            continue
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
            draw.save(picture, folder / f"{name}.png")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
