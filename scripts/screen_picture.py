"""A pyte screen as a Pillow image."""

from __future__ import annotations

from typing import Any

from PIL import Image, ImageDraw, ImageFont

WIDTH, HEIGHT = 9, 18
INK, PAPER, CAPTION_PAPER = "#d8dce3", "#14161b", "#2b303b"
FONTS = [ImageFont.truetype(f"DejaVuSansMono{weight}.ttf", 15) for weight in ("", "-Bold")]
# A terminal draws blocks to the edge of their cell, which the font does not. Left, top, right, bottom, in eighths.
BLOCKS = (
    {block: (0, 7 - index, 8, 8) for index, block in enumerate("▁▂▃▄▅▆▇█")}
    | {block: (0, 0, index + 1, 8) for index, block in enumerate("▏▎▍▌▋▊▉")}
    | {"▀": (0, 0, 8, 4), "▔": (0, 0, 8, 1), "▐": (4, 0, 8, 8), "▕": (7, 0, 8, 8)}
)


def colours(cell: Any) -> tuple[str, str]:
    """The ink and the paper. The dark theme names no colour but by its RGB value."""
    ink = INK if cell.fg == "default" else "#" + cell.fg
    paper = PAPER if cell.bg == "default" else "#" + cell.bg
    return (paper, ink) if cell.reverse else (ink, paper)


def draw_character(draw: Any, x: int, y: int, cell: Any) -> None:
    ink = colours(cell)[0]
    if cell.data in BLOCKS:
        left, top, right, bottom = BLOCKS[cell.data]
        start = (x + WIDTH * left // 8, y + HEIGHT * top // 8)
        draw.rectangle((*start, x + WIDTH * right // 8 - 1, y + HEIGHT * bottom // 8 - 1), ink)
    else:
        draw.text((x, y), cell.data, ink, FONTS[cell.bold])
    for is_drawn, depth in ((cell.strikethrough, HEIGHT // 2), (cell.underscore, HEIGHT - 2)):
        if is_drawn:
            draw.line((x, y + depth, x + WIDTH - 1, y + depth), ink)


def picture(screen: Any) -> Any:
    image = Image.new("RGB", (screen.columns * WIDTH, screen.lines * HEIGHT))
    draw = ImageDraw.Draw(image)
    cells = [
        (column * WIDTH, row * HEIGHT, screen.buffer[row][column])
        for row in range(screen.lines)
        for column in range(screen.columns)
    ]
    for x, y, cell in cells:
        draw.rectangle((x, y, x + WIDTH - 1, y + HEIGHT - 1), colours(cell)[1])
    for x, y, cell in cells:
        draw_character(draw, x, y, cell)
    if not screen.cursor.hidden:
        x, y = screen.cursor.x * WIDTH, screen.cursor.y * HEIGHT
        draw.rectangle((x, y, x + 1, y + HEIGHT - 1), INK)
    return image


def captioned(still: Any, caption: str) -> Any:
    image = Image.new("RGB", (still.width, still.height + 2 * HEIGHT), CAPTION_PAPER)
    image.paste(still)
    ImageDraw.Draw(image).text((image.width // 2, still.height + HEIGHT), caption, "white", FONTS[1], anchor="mm")
    return image
