"""Seeds that follow from names and numbers alone, never from the order in which work is done."""

import hashlib
import json


def derive_seed(*parts: int | str) -> int:
    """A seed below 2**31, which every library accepts."""
    digest = hashlib.sha256(json.dumps(parts).encode()).digest()
    return int.from_bytes(digest[:4], "big") >> 1
