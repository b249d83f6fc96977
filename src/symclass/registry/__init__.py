"""What symclass knows about each classifier, as plain data. No classifier is imported here."""

from symclass.registry.entries import (
    REGISTRY,
    on_backend,
    shipped,
    takes_frames_by_default,
    users_entry,
    warm_up_defaults,
)
from symclass.registry.entry import Entry, Space, final_step

__all__ = [
    "REGISTRY",
    "Entry",
    "Space",
    "final_step",
    "on_backend",
    "shipped",
    "takes_frames_by_default",
    "users_entry",
    "warm_up_defaults",
]
