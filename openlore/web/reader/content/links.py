"""Where the links and images of a document lead in the reader."""

import posixpath
import re

import attrs

from openlore.vfs.tree import Tree
from openlore.web.locations import page_url, raw_url, unquoted

_ELSEWHERE = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:|//")


@attrs.frozen
class Relinker:
    tree: Tree
    document: str

    def __call__(self, url: str, is_image: bool) -> str | None:
        url = url.strip()
        if url.lower().startswith("data:"):
            return url if is_image and url.lower().startswith("data:image/") else None
        if _ELSEWHERE.match(url):
            # Loading an image from another host would tell that host who reads what.
            return None if is_image else url
        reference, hash_mark, fragment = url.partition("#")
        written = unquoted(reference.partition("?")[0])
        if not written:
            return None if is_image else hash_mark + fragment
        target = self._target(written)
        link = raw_url(target) if is_image else page_url(target, self.tree.is_directory(target))
        return link + hash_mark + fragment

    def _target(self, written: str) -> str:
        """Static site generators count `/` from the docs' root, and drop or change `.md`."""
        paths = [posixpath.join(posixpath.dirname(self.document), written)]
        if written.startswith("/") and (found := self.tree.mount_of(self.document)):
            paths.append(found[0].at + written)
        paths = ["/" + posixpath.normpath(path).lstrip("/") for path in paths]
        paths += [f"{path.removesuffix('.html')}.md" for path in paths]
        return next((path for path in paths if self.tree.exists(path)), paths[0])
