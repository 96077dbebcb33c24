"""Text as the model reads it: folded, so that a disguised word gives the plain word and a mark.

`chunks` cuts a text up and `tokens` reads one chunk. `parts` helps a cache of chunks.
The cost of each is linear in the input.
"""

from gateway.scoring.canonical.chunking import chunks, without_open_edges
from gateway.scoring.canonical.languages import language
from gateway.scoring.canonical.parting import parts
from gateway.scoring.canonical.token import Token
from gateway.scoring.canonical.tokenizing import tokens

__all__ = ["Token", "chunks", "language", "parts", "tokens", "without_open_edges"]
