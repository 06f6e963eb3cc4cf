import re
from importlib import metadata

from support.http import fetch


def test_every_dependency_is_listed_with_its_text(daemon):
    page = fetch(daemon, "/legal").text
    links = re.findall(r'href="(/legal/licenses/[^"]+)"', page)
    # zope.interface is required only through Twisted.
    for name in ("openlore", "Twisted", "zope.interface", "Python"):
        assert f"/legal/licenses/{name}" in links
    assert "pytest" not in page
    assert all(len(fetch(daemon, link).text) > 100 for link in links)
    notices = fetch(daemon, "/legal/THIRD_PARTY_NOTICES.md").text
    assert f"## Twisted {metadata.version('twisted')}\n" in notices
    assert "Twisted Matrix Laboratories" in notices
    assert fetch(daemon, "/legal/licenses/pytest").status == 404
