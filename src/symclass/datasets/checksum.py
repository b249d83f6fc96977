"""Checking that a dataset's bytes are the pinned ones, and saying what is wrong if not."""

import hashlib

from symclass.datasets.source import Source

LFS_POINTER = "is a Git LFS pointer, not the data (as when PMLB's LFS budget has run out)"


def fault(content: bytes, source: Source) -> str | None:
    """What is wrong with `content`, to follow a file's name in a sentence; None if nothing is."""
    if hashlib.sha256(content).hexdigest() == source.sha256:
        return None
    if content.startswith(b"version https://git-lfs"):
        return LFS_POINTER
    if source.size and len(content) < source.size:
        return f"is truncated: it has {len(content):,} of {source.size:,} bytes"
    return "is not the pinned version of the dataset: its SHA-256 differs"
