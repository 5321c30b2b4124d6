"""Reads a maze from a picture, in which walls are dark and all else is floor."""

import re
from pathlib import Path

import numpy as np

from striosome.errors import InputError

from .world import MOST_STATES, Bools, Ints, World

IMAGES = (".png", ".bmp", ".gif", ".jpg", ".jpeg", ".tif", ".tiff", ".webp", ".pbm", ".pgm")
MOST_PIXELS = 25_000_000
MOST_CELLS_UNSTATED = 128  # a side; with more, a photograph's pixels would pass for cells
MOST_SPECKS = 0.2  # the share of a cell's middle that may have the other shade


def split_cells(path: Path) -> tuple[Path, tuple[int, int] | None]:
    """Return the file, and the cells across and down, of "maze.png#20x10"."""
    match = re.fullmatch(r"(.+)#([1-9]\d{0,8})[xX]([1-9]\d{0,8})", path.name)
    if not match or Path(match[1]).suffix.lower() not in IMAGES:
        return path, None
    return path.with_name(match[1]), (int(match[2]), int(match[3]))


def read_image(path: Path, cells: tuple[int, int] | None) -> World:
    """Return the grid of `cells`, across and down, that fills the picture.

    A cell is free if its middle is light, and a move is open if no wall crosses the line between
    two middles. So walls may be whole cells, or lines between cells.
    """
    light = _light_pixels(path)
    if light.all() or not light.any():
        raise InputError(f"{path} has one shade only. Draw the walls in black on a light floor.")
    across, down = cells or _own_cells(path, light)
    height, width = light.shape
    if across > width or down > height or across * down > 4 * MOST_STATES:
        raise InputError(
            f"{path} has {width} by {height} pixels, and cannot hold {across} by {down} cells. "
            f"A cell takes at least a pixel, and the limit is {MOST_STATES:,} states."
        )
    xs, ys = _samples(width, across), _samples(height, down)
    lightness = light[np.ix_(ys.ravel(), xs.ravel())].reshape(down, 5, across, 5).mean(axis=(1, 3))
    mixed = np.argwhere((lightness > MOST_SPECKS) & (lightness < 1 - MOST_SPECKS))
    if len(mixed):
        raise InputError(
            f"{path} does not fit {across} by {down} cells: the cell {mixed[0, 1]},{mixed[0, 0]} is "
            "part wall and part floor. Count the cells again, and crop the picture to the maze."
        )
    world = World.from_grid(path.stem, lightness > 0.5)
    return _with_thin_walls(world, light, xs[:, 2], ys[:, 2])


def _light_pixels(path: Path) -> Bools:
    """Return where any colour is over half bright, so that a red or green mark is floor."""
    from PIL import Image, ImageOps

    try:
        with Image.open(path) as image:
            if image.width * image.height > MOST_PIXELS:
                raise Image.DecompressionBombError
            upright = ImageOps.exif_transpose(image)
            if upright.mode.startswith("I"):  # 16 bits, which a conversion would clip
                return np.asarray(upright) >= 2**15
            pixels = np.asarray(upright.convert("RGBA"))
    except Image.DecompressionBombError:
        raise InputError(f"{path} has over {MOST_PIXELS:,} pixels. Scale it down.") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"{path} is no picture that can be read ({error}).") from None
    is_transparent = pixels[..., 3] < 128
    return (pixels[..., :3].max(axis=2) >= 128) | is_transparent


def _own_cells(path: Path, light: Bools) -> tuple[int, int]:
    """Return the cells across and down of a picture made of equal squares, one as wide as a door."""
    height, width = light.shape
    changes_across = np.flatnonzero((light[:, 1:] != light[:, :-1]).any(axis=0)) + 1
    changes_down = np.flatnonzero((light[1:] != light[:-1]).any(axis=1)) + 1
    side = int(np.gcd.reduce([width, height, *changes_across, *changes_down]))
    free = light[::side, ::side]
    walled = np.pad(free, 1)
    between_walls = ~(walled[1:-1, :-2] | walled[1:-1, 2:]) | ~(
        walled[:-2, 1:-1] | walled[2:, 1:-1]
    )
    if max(free.shape) > MOST_CELLS_UNSTATED or not (free & between_walls).any():
        raise InputError(
            f"{path} does not show how large a cell is. Give the cells across and down, as in "
            f"'{path}#20x10'. The picture has {width} by {height} pixels."
        )
    return width // side, height // side


def _samples(pixels: int, cells: int) -> Ints:
    """Return five pixels across the middle of each cell along one axis, shape (cell, 5)."""
    positions = np.arange(cells)[:, None] + np.linspace(0.3, 0.7, 5)
    return (positions * pixels / cells).astype(int)


def _with_thin_walls(world: World, light: Bools, xs: Ints, ys: Ints) -> World:
    """Block each move that crosses a dark pixel. `xs` and `ys` are the cells' middles."""
    dark_before_x = np.cumsum(~light[ys], axis=1)[:, xs]
    dark_before_y = np.cumsum(~light[:, xs], axis=0)[ys]
    x, y = np.asarray(world.positions, int).T
    a, b = world.moves.nonzero()
    dark_across = dark_before_x[y[a], x[a]] != dark_before_x[y[b], x[b]]
    dark_down = dark_before_y[y[a], x[a]] != dark_before_y[y[b], x[b]]
    blocked = np.where(y[a] == y[b], dark_across, dark_down)
    if blocked.all():
        raise InputError(f"{world.name} has a wall round every cell. Draw it without grid lines.")
    once = blocked & (a < b)
    return world.without(zip(a[once], b[once], strict=True)) if once.any() else world
