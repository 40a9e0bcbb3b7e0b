"""Draws a graph's layout as a PNG."""

import io
import math
from functools import cache
from itertools import pairwise
from typing import assert_never

from PIL import Image, ImageDraw, ImageFont

from config.graph import Graph, Node, NodeType
from config.layout import TEXT_SIZE, TITLE_SIZE, Arrow, Label, lay_out

_INK, _FAINT, _BACK, _REVIEW = "#1f2933", "#4a5865", "#b4532a", "#c98a00"
_DASH = 6
# A graph of the usual size is drawn at double size, for a phone's screen.
_MOST_PIXELS = 12_000_000


def png_of(graph: Graph) -> bytes:
    layout = lay_out(graph)
    scale = min(2, math.sqrt(_MOST_PIXELS / (layout.width * layout.height)))
    image = Image.new("RGB", (round(layout.width * scale), round(layout.height * scale)), "white")
    pen = _Pen(ImageDraw.Draw(image), scale)
    for box in layout.boxes:
        gated = bool(box.node and box.node.review)
        pen.draw.rounded_rectangle(
            pen.scaled(box.x, box.y, box.x + box.width, box.y + box.height),
            radius=(8 if box.node else 18) * scale,
            fill=_fill(box.node),
            outline=_REVIEW if gated else _FAINT,
            width=math.ceil((3 if gated else 1) * scale),
        )
        pen.write(box.title, TITLE_SIZE, _INK)
        for line in box.lines:
            pen.write(line, TEXT_SIZE, _FAINT)
    for arrow in layout.arrows:
        pen.point(arrow)
    pen.write(layout.legend, TEXT_SIZE, _BACK)
    png = io.BytesIO()
    image.save(png, "PNG")
    return png.getvalue()


def _fill(node: Node | None) -> str:
    if node is None:
        return "white"
    match node.type:
        case NodeType.STOCK:
            return "#eef2f6"
        case NodeType.READER:
            return "#dff3e6"
        case NodeType.WRITER:
            return "#e9e2fa"
        case unknown:
            assert_never(unknown)


@cache
def _font(size: float) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


class _Pen:
    def __init__(self, draw: ImageDraw.ImageDraw, scale: float) -> None:
        self.draw = draw
        self._scale = scale

    def scaled(self, *coordinates: float) -> list[float]:
        return [coordinate * self._scale for coordinate in coordinates]

    def write(self, label: Label, size: int, colour: str) -> None:
        x, y = self.scaled(label.x, label.y)
        self.draw.text((x, y), label.text, colour, _font(size * self._scale), anchor="lm")

    def point(self, arrow: Arrow) -> None:
        colour = _BACK if arrow.dashed else _INK
        points = [complex(*point) for point in arrow.points]
        heading = 1j
        for start, end in pairwise(points):
            if not (length := round(abs(end - start))):
                continue
            heading = (end - start) / length
            # Dashes count from the segment's end, so that arrows that share a lane share them too.
            for gone in range(0, length, 2 * _DASH if arrow.dashed else length):
                first = end - heading * gone
                last = end - heading * min(gone + _DASH, length) if arrow.dashed else start
                ends = self.scaled(first.real, first.imag, last.real, last.imag)
                self.draw.line(ends, colour, math.ceil(1.5 * self._scale))
        head = (points[-1] + heading * corner for corner in (0, -10 + 5j, -10 - 5j))
        self.draw.polygon(
            self.scaled(*(part for corner in head for part in (corner.real, corner.imag))), colour
        )
