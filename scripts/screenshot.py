"""Remake the README's picture from the real UI: python scripts/screenshot.py target/release/prmscope

Needs the DejaVu Sans Mono font.
"""

from __future__ import annotations

import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw, ImageFont
from terminal import Terminal

COLUMNS, WIDTH, HEIGHT = 112, 9, 18
INK, PAPER = "d8dce3", "14161b"


def picture(screen: Any) -> Any:
    fonts = [ImageFont.truetype(f"DejaVuSansMono{weight}.ttf", 15) for weight in ("", "-Bold")]
    image = Image.new("RGB", (screen.columns * WIDTH, screen.lines * HEIGHT))
    draw = ImageDraw.Draw(image)
    for row in range(screen.lines):
        cells = [screen.buffer[row][column] for column in range(screen.columns)]
        for column, cell in enumerate(cells):
            box = (column * WIDTH, row * HEIGHT, (column + 1) * WIDTH, (row + 1) * HEIGHT)
            draw.rectangle(box, "#" + cell.bg.replace("default", PAPER))
        for column, cell in enumerate(cells):
            draw.text(
                (column * WIDTH, row * HEIGHT), cell.data, "#" + cell.fg.replace("default", INK), fonts[cell.bold]
            )
    return image


def main() -> None:
    os.environ["XDG_DATA_HOME"] = tempfile.mkdtemp()
    grid = Terminal([sys.argv[1]], COLUMNS, 22)
    grid.wait("Wrong steps accepted")
    chain = Terminal([sys.argv[1], "--chain", "ages-29"], COLUMNS, 19)
    chain.wait(" ms")
    chain.press("jje\x7f7")
    chain.wait("▼")
    chain.press("\x1b")
    chain.frames(1)
    top, bottom = picture(grid.screen), picture(chain.screen)
    both = Image.new("RGB", (top.width, top.height + bottom.height + 6), "#5a6270")
    both.paste(top, (0, 0))
    both.paste(bottom, (0, top.height + 6))
    both.save(Path(__file__).resolve().parent.parent / "assets/screenshot.png", optimize=True)
    grid.close()
    chain.close()


if __name__ == "__main__":
    main()
