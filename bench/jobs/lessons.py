#!/usr/bin/env python3
"""Times the lessons that are whole algorithms, and a few single steps, beside the same maths in eager PyTorch.

Both are called from Python on the same CUDA tensors, and timed by wall clock once their results agree. What depends
only on consts is done beforehand on both sides.
"""

import argparse
import sys

import faltung
import torch
from lesson_entries import ENTRIES, Results
from race import median_ms


def difference(got: Results, wanted: Results) -> float:
    """The largest among the results, or NaN."""
    ours, theirs = (each if isinstance(each, tuple) else (each,) for each in (got, wanted))
    return float(torch.stack([(a - b).norm() / b.norm() for a, b in zip(ours, theirs, strict=True)]).max())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(ENTRIES), help=", ".join(ENTRIES))
    parser.add_argument("--small", action="store_true", help="at sizes for a machine with no GPU")
    parser.add_argument("--warm-up", type=float, default=300, help="milliseconds")
    options = parser.parse_args()
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")

    failures = 0
    print("| Program | Size | Faltung ms | PyTorch ms | Over PyTorch | Error |\n|---|---|--:|--:|--:|--:|")
    for name in options.names:
        torch.manual_seed(0)
        try:
            with device:  # Not around the timing, since it slows every call of PyTorch's.
                entry = ENTRIES[name](lambda full, small: small if options.small else full)
            error = difference(entry.ours(), entry.theirs())
            if not error <= entry.most_error:
                raise ArithmeticError(f"the results differ by {error:.1e}")
        except (ArithmeticError, faltung.Error) as fault:
            print(f"{name}: {fault}", file=sys.stderr)
            failures += 1
            continue
        ours, theirs = (median_ms(call, options.warm_up) for call in (entry.ours, entry.theirs))
        print(
            f"| {name} | {entry.size} | {ours:.4f} | {theirs:.4f} | {theirs / ours:.2f}x | {error:.0e} |",
            flush=True,
        )
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
