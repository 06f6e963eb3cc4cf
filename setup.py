"""Adds Mermaid's npm release to the reader's static files. All else is in setup.cfg.

Without a network the build goes on, and the reader shows a diagram's source instead.
`npm_config_registry` names another registry. OPENLORE_MERMAID names a tarball that is already
here, or is `off`.
"""

import base64
import hashlib
import io
import os
import tarfile
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from setuptools import setup
from setuptools.command.build_py import build_py

VERSION = "12.4.0"
SHA512 = "j2gvsGUFeS/53WdYLl9H5G2YtMZX9G/PlCvV3E5Pf4j5XSnK19DwazU6wki7OTcKeYKed7+qujRDLhy8NV2zBg=="
STATIC = "openlore/web/reader/static"
FILES = {"package/dist/mermaid.min.js": "mermaid.min.js", "package/LICENSE": "mermaid-LICENSE.md"}


def tarball() -> bytes:
    if path := os.environ.get("OPENLORE_MERMAID"):
        return Path(path).read_bytes()
    registry = os.environ.get("npm_config_registry", "https://registry.npmjs.org")  # noqa: SIM112
    with urlopen(f"{registry.rstrip('/')}/mermaid/-/mermaid-{VERSION}.tgz", timeout=10) as reply:
        return reply.read()


class BuildWithMermaid(build_py):
    def run(self) -> None:
        super().run()
        if os.environ.get("OPENLORE_MERMAID") == "off":
            return
        try:
            data = tarball()
            if base64.b64encode(hashlib.sha512(data).digest()).decode() != SHA512:
                raise ValueError(f"what was fetched is not mermaid {VERSION}: its hash differs")
        except (OSError, HTTPException, ValueError) as error:
            self.warn(f"building without Mermaid, so diagrams will show as source: {error}")
            return
        folder = Path("." if self.editable_mode else self.build_lib, STATIC)
        with tarfile.open(fileobj=io.BytesIO(data)) as archive:
            for member, name in FILES.items():
                (folder / name).write_bytes(archive.extractfile(member).read())


setup(cmdclass={"build_py": BuildWithMermaid})
