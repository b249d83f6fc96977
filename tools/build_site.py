"""Build the manual into site/ with Zensical.

    python tools/build_site.py

Zensical builds a site from one folder, but the manual also has pages outside docs/, such as the
README and the published reports. This script copies all pages to a temporary folder and keeps the
repository's layout, so that the same relative links work on the site and on a code host.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CONFIG = ROOT / "zensical.toml"
SOURCE_PATTERNS = (
    "README.md",
    "CHANGELOG.md",
    "CITATION.cff",
    "LICENSE",
    "docs/**/*.*",
    "config/*.*",
    "examples/*.*",
    "reports/published/*/README.md",
    "reports/published/*/study.json",
    "reports/published/*/figures/*",
    "reports/published/*/tables/*",
)


def source_files() -> list[Path]:
    """Return the pages and the files that they link to, relative to the repository's root."""
    paths = (path for pattern in SOURCE_PATTERNS for path in ROOT.glob(pattern))
    return sorted(path.relative_to(ROOT) for path in paths)


def copy_sources(folder: Path) -> None:
    """Copy the site's source files into `folder`."""
    for path in source_files():
        copy = folder / path
        copy.parent.mkdir(parents=True, exist_ok=True)
        content = (ROOT / path).read_bytes()
        if path.suffix == ".md":
            # A code host renders Markdown inside <details>, but Zensical has to be told to.
            content = content.replace(b"<details>", b'<details markdown="1">')
        copy.write_bytes(content)


def build_site(site: Path) -> None:
    """Build the manual, and replace the folder `site` with the result.

    A broken link or anchor raises CalledProcessError, and leaves `site` as it was.
    """
    with tempfile.TemporaryDirectory() as temporary:
        project = Path(temporary)
        shutil.copy(CONFIG, project)
        copy_sources(project / "sources")
        command = [sys.executable, "-m", "zensical", "build", "--strict"]
        subprocess.run(command, cwd=project, check=True)
        if site.exists():
            shutil.rmtree(site)
        shutil.move(project / "site", site)


if __name__ == "__main__":
    try:
        build_site(ROOT / "site")
    except subprocess.CalledProcessError as error:
        sys.exit(error.returncode)  # Zensical has already printed the reason.
