"""The data that several lessons share."""

from .tool import Array, Tool


def night(tool: Tool) -> Array:
    return tool.run("demo/night", "picture", H=tool.size(270, 72))[0]


def chart(tool: Tool) -> Array:
    return tool.run("data/chart", "image", H=tool.size(224, 48))[0]


def tune(tool: Tool) -> Array:
    return tool.run("data/tune", "sound", N=tool.size(64000, 4000))[0]
