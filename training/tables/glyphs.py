"""Which Han characters look alike, judged from their rendered glyphs."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter, ImageFont

FONT = "NotoSansCJK-Regular.ttc"
SIMPLIFIED_CHINESE_FACE = 2
SIZE = 40
NEAREST = 4
LEAST_SIMILARITY = 0.6


def _pictures(characters: Sequence[str]) -> NDArray[np.float32]:
    font = ImageFont.truetype(FONT, SIZE, index=SIMPLIFIED_CHINESE_FACE)
    rows = []
    for character in characters:
        image = Image.new("L", (SIZE, SIZE))
        ImageDraw.Draw(image).text((SIZE / 2, SIZE / 2), character, 255, font, anchor="mm")
        # Blurring forgives a stroke that moved a little to make room for another.
        rows.append(np.asarray(image.filter(ImageFilter.GaussianBlur(1)).reduce(2)).ravel())
    return np.array(rows, np.float32)


def similar_glyphs(characters: Sequence[str], common: Sequence[str]) -> dict[str, list[str]]:
    """For each character, the common ones that it could pass for, likeliest first."""
    pictures, targets = _pictures(characters), _pictures(common)
    average = targets.mean(axis=0)
    for matrix in (pictures, targets):
        matrix -= average
        matrix /= np.linalg.norm(matrix, axis=1, keepdims=True)
    return {
        character: [
            common[i]
            for i in np.argsort(-row)[: NEAREST + 1]
            if row[i] >= LEAST_SIMILARITY and common[i] != character
        ]
        for character, row in zip(characters, pictures @ targets.T, strict=True)
    }
