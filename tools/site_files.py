"""A MkDocs hook that gives the site the repository's layout, so that links hold in both."""

from pathlib import Path

from mkdocs.structure.files import File, Files

ROOT = Path(__file__).resolve().parents[1]
PATTERNS = (
    *("README.md", "CHANGELOG.md", "CITATION.cff", "LICENSE", "docs/**/*.*", "config/*.*"),
    *("examples/*.*", "reports/published/*/README.md", "reports/published/*/*/*.p[nd][gf]"),
    *("reports/published/*/tables/*", "reports/published/*/study.json"),
)


def on_files(files, config):
    theme = [file for file in files if not file.src_dir.startswith(config.docs_dir)]
    paths = sorted(path.relative_to(ROOT) for pattern in PATTERNS for path in ROOT.glob(pattern))
    ours = [File(path.as_posix(), str(ROOT), config.site_dir, False) for path in paths]
    return Files([*theme, *ours])


def on_page_markdown(markdown, **_):
    # A code host reads Markdown within these by itself.
    return markdown.replace("<details>", '<details markdown="1">')
