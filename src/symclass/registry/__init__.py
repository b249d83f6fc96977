"""What is known of each classifier, as plain data. It imports none of them."""

from symclass.registry.entries import (
    REGISTRY,
    on_backend,
    shipped,
    takes_frames_unasked,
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
    "takes_frames_unasked",
    "users_entry",
    "warm_up_defaults",
]
