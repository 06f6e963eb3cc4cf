"""What goes into the executable. PyInstaller calls `build` from its spec file."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

import attrs
from packaging.utils import canonicalize_name
from PyInstaller.building.api import EXE, PYZ
from PyInstaller.building.build_main import Analysis
from PyInstaller.utils.hooks import collect_data_files, collect_dynamic_libs, collect_submodules

from openlore.base import notices
from openlore.base.config import bundled
from openlore.indexing.bundled import MODEL

#: The name inside the executable, the path outside it, and PyInstaller's kind.
Entry = tuple[str, str, str]

# Reached by name at run time, where PyInstaller cannot see it.
_NAMED = ("jq", "_cffi_backend", "webbrowser", "twisted.internet.default")
_WITH_DATA = ("chardet", "docutils", "latex2mathml", "mammoth", "pypdfium2", "pypdfium2_raw")
# readline is under the GPL; the rest is only weight.
_UNUSED = (
    *("readline", "curses", "_curses", "tkinter", "_tkinter", "pydoc_data", "lib2to3"),
    *("numpy.f2py", "numpy.testing", "openlore.cli.bundle.recipe"),
)


def build(folder: str) -> None:
    """Write the executable, from the entry script, the package and the payload in `folder`."""
    work = Path(folder)
    has_model = (work / bundled.FOLDER_NAME / MODEL).is_dir()
    left_out = ["huggingface-hub", *([] if has_model else ["onnxruntime", "tokenizers"])]
    required = notices.required_distributions(without=left_out)
    analysis = Analysis(
        [str(work / "entry.py")],
        pathex=[folder],
        binaries=[*collect_dynamic_libs("sqlite_vec"), *collect_dynamic_libs("pypdfium2_raw")],
        datas=[entry for package in _WITH_DATA for entry in collect_data_files(package)],
        hiddenimports=[*_our_modules(work), *_NAMED, *collect_submodules("docutils")],
        excludes=[*_UNUSED, *_unrequired_modules(required)],
    )
    (work / notices.BUNDLED_FILE).write_text(json.dumps(_notices(required, analysis.binaries)))
    # Added after the analysis, which would take a document for a library if it looked like one.
    data = [*_package_data(work), *_files(work, bundled.FOLDER_NAME)]
    data.append((notices.BUNDLED_FILE, str(work / notices.BUNDLED_FILE), "DATA"))
    EXE(
        PYZ(analysis.pure),
        analysis.scripts,
        [_stripped(entry, work / "stripped") for entry in analysis.binaries],
        analysis.datas + data,
        [("X utf8", None, "OPTION")],
        name="openlore",
        upx=False,
    )


def _our_modules(work: Path) -> Iterator[str]:
    """All our modules, since commands, formats and migrations are imported by name."""
    for path in sorted(work.glob("openlore/**/*.py")):
        name = ".".join(path.relative_to(work).with_suffix("").parts).removesuffix(".__init__")
        if name not in _UNUSED:
            yield name


def _package_data(work: Path) -> Iterator[Entry]:
    """Our data files, and the migrations, which Alembic reads as source."""
    for entry in _files(work, "openlore"):
        path = Path(entry[0])
        if path.suffix != ".pyc" and (path.suffix != ".py" or "migrations" in path.parts):
            yield entry


def _files(work: Path, name: str) -> Iterator[Entry]:
    for parent, _, names in os.walk(work / name):
        for path in (Path(parent, each) for each in names):
            if not path.is_symlink():
                yield str(path.relative_to(work)), str(path), "DATA"


def _unrequired_modules(distributions: list[metadata.Distribution]) -> list[str]:
    """The installed modules to exclude, since libraries import whatever they find."""
    required = {canonicalize_name(each.name) for each in distributions}
    return [
        module
        for module, owners in metadata.packages_distributions().items()
        if required.isdisjoint(map(canonicalize_name, owners))
        and module not in sys.stdlib_module_names
    ]


def _stripped(entry: Entry, folder: Path) -> Entry:
    """A binary without its debugging symbols, which would be unpacked at every start."""
    name, source, kind = entry
    # `strip` damages libraries that auditwheel has patched, and those lie in NAME.libs.
    if sys.platform != "linux" or kind == "SYMLINK" or ".libs" in name or not shutil.which("strip"):
        return entry
    if b".libs" in Path(source).read_bytes():
        return entry
    target = folder / name
    target.parent.mkdir(parents=True, exist_ok=True)
    done = subprocess.run(["strip", "--strip-unneeded", "-o", target, source], capture_output=True)
    return entry if done.returncode else (name, str(target), kind)


def _notices(
    required: list[metadata.Distribution], binaries: list[Entry]
) -> list[dict[str, object]]:
    found = [notices.notice_of(each) for each in required]
    # Only PyInstaller's loader is inside, and its classifier does not mention the exception.
    loader = notices.notice_of(metadata.distribution("pyinstaller"))
    found.append(attrs.evolve(loader, licence="GPL-2.0-or-later WITH Bootloader-exception"))
    found += notices.other_notices()
    installed = tuple(map(os.path.realpath, filter(os.path.isdir, sys.path)))
    for name, source, kind in binaries:
        is_python = os.path.realpath(source).startswith(installed) or "python" in name.lower()
        if kind == "BINARY" and not is_python:
            found.append(_system_library(name, source))
    return [attrs.asdict(each) for each in found]


def _system_library(name: str, source: str) -> notices.Notice:
    """The notice of a library that Python links to. Only on Debian is its licence found."""
    if shutil.which("dpkg-query"):
        query = ["dpkg-query", "--search", f"*/{Path(source).resolve().name}"]
        package = subprocess.run(query, capture_output=True, text=True).stdout.partition(":")[0]
        if package and (path := Path("/usr/share/doc", package, "copyright")).is_file():
            texts = {"copyright": path.read_text(errors="replace")}
            return notices.Notice(name, f"from {package}", notices.SEE_TEXT, "", texts)
    return notices.Notice(name, "from the build machine", notices.NOT_STATED, "", {})
