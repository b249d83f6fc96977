"""What a replicate ran on: the libraries, which decide its results, and the CPU."""

import platform
import re
from collections.abc import Iterable, Mapping
from functools import cache
from importlib import metadata
from pathlib import Path

from symclass.registry import Entry

_ALWAYS = ("numpy", "pandas", "scipy", "sklearn", "optuna")
_DISTRIBUTIONS = {
    "sklearn": ["scikit-learn"],
    "xgboost": ["xgboost-cpu", "xgboost"],
    "interpret": ["interpret-core"],
}


def library_versions(entries: Iterable[Entry]) -> dict[str, str]:
    modules = {*_ALWAYS, *(module for entry in entries for module in entry.libraries)}
    found = {_DISTRIBUTIONS.get(module, [module])[-1]: _version(module) for module in modules}
    return {"python": platform.python_version(), **dict(sorted(found.items()))}


@cache
def _version(module: str) -> str:
    for name in _DISTRIBUTIONS.get(module, [module]):
        try:
            # A local tag, as in torch's "2.13.0+cpu", names a build of the same release.
            return metadata.version(name).partition("+")[0]
        except metadata.PackageNotFoundError:
            continue
    providers = metadata.packages_distributions().get(module)
    return metadata.version(providers[0]) if providers else "unknown"


def cpu_name() -> str:
    """With LLVM's name for its generation: a virtual machine may say no more than "AMD EPYC"."""
    from llvmlite.binding import get_host_cpu_name

    info = Path("/proc/cpuinfo")
    named = re.search(r"^model name\s*: (.+)", info.read_text() if info.exists() else "", re.M)
    return f"{named[1] if named else platform.machine()} ({get_host_cpu_name()})"


def differences(then: Mapping[str, str], now: Mapping[str, str]) -> set[str]:
    """Each library that has changed, in words. Python's own version does not decide results."""
    shared = (then.keys() & now.keys()) - {"python"}
    return {f"{name} {then[name]} is now {now[name]}" for name in shared if then[name] != now[name]}
