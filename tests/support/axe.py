"""Accessibility checks with axe-core."""

from axe_playwright_python.sync_playwright import Axe


def serious_findings(page):
    """One line for each element of a Playwright page with a serious or critical violation."""
    results = Axe().run(page, options={"resultTypes": ["violations"], "iframes": False})
    return [
        f"{violation['id']}: {node['html'][:200]}: {node['failureSummary']}"
        for violation in results.response["violations"]
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"]
    ]
