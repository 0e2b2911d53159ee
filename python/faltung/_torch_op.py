"""A pipeline as a custom op of PyTorch's. It is slow to import, so that waits for torch.compile or autograd."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import has_static_value

from ._errors import Error, UsageError
from ._pipeline import ALIVE, Pipeline
from ._torch import torch_dtype


def _arguments(names: str, *groups: Sequence[Any]) -> dict[str, Any]:
    return dict(zip(names.split(), (value for group in groups for value in group), strict=True))


@torch.library.custom_op("faltung::run", mutates_args=())
def _run(
    token: str,
    names: str,
    arrays: list[torch.Tensor],
    varying: list[torch.Tensor],
    fixed: list[float],
    sizes: list[int],
) -> list[torch.Tensor]:
    return ALIVE[token]._outputs(_arguments(names, arrays, [param.item() for param in varying], fixed, sizes))


@_run.register_fake
def _shapes(
    token: str,
    names: str,
    arrays: list[torch.Tensor],
    varying: list[torch.Tensor],
    fixed: list[float],
    sizes: list[int],
) -> list[torch.Tensor]:
    """A symbolic extent stays so if it is that of an axis which can be cut. Any other is fixed, by a guard."""
    pipeline = ALIVE[token]
    tensors = dict(zip(names.split(), arrays, strict=False))
    given = {name: int(size) for name, size in zip(names.split()[::-1], sizes[::-1], strict=False)}
    hints = {name: tuple(_hint(extent) for extent in tensor.shape) for name, tensor in tensors.items()}
    outputs = pipeline._outputs_for(tensors, given, hints)
    shapes: dict[str, list[Any]] = {output.name: list(output.shape) for output in outputs}
    for name, tensor in tensors.items():
        for axis, extent in enumerate(tensor.shape):
            if isinstance(extent, int):
                continue
            try:
                split = pipeline._handle.split(pipeline._sizes_for(tensors, given, hints), name, axis)
            except Error:
                int(extent)
                continue
            for output in outputs:
                place = split.axes[output.name]
                shapes[output.name][place] = extent + (output.shape[place] - _hint(extent))
    return [arrays[0].new_empty(shapes[output.name], dtype=torch_dtype(output.storage)) for output in outputs]


@torch.library.custom_op("faltung::backward", mutates_args=())
def _backward(
    token: str,
    names: str,
    arrays: list[torch.Tensor],
    varying: list[torch.Tensor],
    fixed: list[float],
    sizes: list[int],
    seeds: list[torch.Tensor],
    wanted: list[int],
) -> list[torch.Tensor]:
    """`seeds` are the gradients by the float outputs, and `wanted` counts through `arrays` and then `varying`."""
    pipeline = ALIVE[token]
    arguments = _arguments(names, arrays, [param.item() for param in varying], fixed, sizes)
    tensors = [[*arrays, *varying][i] for i in wanted]
    if any(array.numel() == 0 for array in arrays):
        return [tensor.new_zeros(tensor.shape) for tensor in tensors]
    key = (names, *wanted, *((tensor.ndim, tensor.dtype) for tensor in (*arrays, *seeds)))
    if key not in pipeline._backward:
        pipeline._backward[key] = pipeline.vjp(*(names.split()[i] for i in wanted), **arguments)
    backward = pipeline._backward[key]
    for name, seed in zip(backward.inputs[len(pipeline.inputs) :], seeds, strict=True):
        arguments[name] = seed.to(torch_dtype(backward._signature.storages[name]))
    return [
        (gradient if tensor.is_complex() else gradient.real).to(tensor).contiguous()
        for gradient, tensor in zip(backward._outputs(arguments), tensors, strict=True)
    ]


@_backward.register_fake
def _gradient_shapes(
    token: str,
    names: str,
    arrays: list[torch.Tensor],
    varying: list[torch.Tensor],
    fixed: list[float],
    sizes: list[int],
    seeds: list[torch.Tensor],
    wanted: list[int],
) -> list[torch.Tensor]:
    tensors = [*arrays, *varying]
    return [tensors[i].new_empty(tensors[i].shape) for i in wanted]


def _save(ctx: Any, inputs: tuple[Any, ...], output: list[torch.Tensor]) -> None:
    """Only the arguments: the backward pass computes again what it needs, which is quicker than storing it."""
    ctx.token, ctx.names, arrays, varying, ctx.fixed, ctx.sizes = inputs
    ctx.pipeline, ctx.count = ALIVE[ctx.token], len(arrays)
    ctx.floats = [tensor.is_floating_point() or tensor.is_complex() for tensor in output]
    ctx.save_for_backward(*arrays, *varying)


def _differentiate(ctx: Any, gradients: list[torch.Tensor]) -> tuple[Any, ...]:
    tensors = list(ctx.saved_tensors)
    needed = [*ctx.needs_input_grad[2], *ctx.needs_input_grad[3]]
    wanted = [i for i, need in enumerate(needed) if need]
    seeds = [gradient for gradient, is_float in zip(gradients, ctx.floats, strict=True) if is_float]
    arrays, varying = tensors[: ctx.count], tensors[ctx.count :]
    found = iter(_backward(ctx.token, ctx.names, arrays, varying, ctx.fixed, ctx.sizes, seeds, wanted))
    results = [next(found) if need else None for need in needed]
    # PyTorch takes an empty list for one of tensors, and any other list of numbers for a single value.
    numbers: list[Any] = [None if group else [] for group in (ctx.fixed, ctx.sizes)]
    return None, None, results[: ctx.count], results[ctx.count :], *numbers


_run.register_autograd(_differentiate, setup_context=_save)


def _hint(extent: Any) -> int:
    return extent if isinstance(extent, int) else int(extent.node.hint if extent.node.hint is not None else extent)


def trace(pipeline: Pipeline, arguments: Mapping[str, Any]) -> list[torch.Tensor]:
    """A call under torch.compile, or one that autograd records."""
    kinds = pipeline._signature.kinds
    arrays, varying, fixed, sizes = {}, {}, {}, {}
    pipeline._signature.check_names(arguments)
    for name, value in arguments.items():
        if kinds[name] == "size":
            sizes[name] = value
        elif kinds[name] == "param":
            may_be_complex = name in pipeline._signature.complex_params
            if isinstance(value, torch.Tensor) and value.ndim == 0 and (may_be_complex or not value.is_complex()):
                varying[name] = value
            elif isinstance(value, complex) and may_be_complex:
                varying[name] = torch.tensor(value, dtype=torch.complex128, device="cpu")
            elif not isinstance(value, int | float):
                raise UsageError(f"the param {name!r} needs a real number")
            elif has_static_value(value):
                fixed[name] = float(value)
            else:  # As a float, each new value would compile again.
                varying[name] = torch.ones((), dtype=torch.float64, device="cpu") * value
        elif not isinstance(value, torch.Tensor):
            raise UsageError(f"under torch.compile or autograd, {name} needs a tensor")
        elif kinds[name] != "output":
            arrays[name] = value
    if not arrays:
        raise UsageError("under torch.compile or autograd, a pipeline needs an input or a const that is a tensor")
    names = " ".join([*arrays, *varying, *fixed, *sizes])
    outputs = _run(pipeline._token, names, *(list(group.values()) for group in (arrays, varying, fixed, sizes)))
    return [
        arguments[name].copy_(output) if name in arguments else output
        for name, output in zip(pipeline.outputs, outputs, strict=True)
    ]
