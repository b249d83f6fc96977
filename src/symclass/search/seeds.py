"""Random seeds that depend only on names and numbers, never on the order in which work is done."""

import hashlib
import json


def derive_seed(*parts: int | str) -> int:
    """Return a seed that is a hash of `parts`. It is below 2**31, so every library accepts it."""
    digest = hashlib.sha256(json.dumps(parts).encode()).digest()
    return int.from_bytes(digest[:4], "big") >> 1
