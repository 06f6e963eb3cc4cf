"""Search and recall with the built-in model. The first run fetches it."""

import pytest

from openlore.base.embedding.models import DEFAULT_MODEL, ModelUnavailable, model_folder
from openlore.knowledge import local_model
from openlore.knowledge.hooks import recall
from openlore.knowledge.hooks.events import HookEvent
from support.programs import missing

ENTRIES = {
    "bug:pay:twice": "Retries charged cards twice. Pass an idempotency key to Stripe.",
    "howto:dev:mail": "Mail sent locally is caught by Mailpit.",
    "zh:backup": "数据库每天凌晨自动备份。",
    "zh:friday": "星期五不要部署。",
}


@pytest.fixture
def shop(machine, monkeypatch):
    monkeypatch.delenv("OPENLORE_SEARCH_MODEL")
    monkeypatch.setattr(recall, "MODEL_SECONDS", 60)
    return machine.project()


def recalled(project, prompt):
    return recall.respond(HookEvent({"cwd": str(project.root), "prompt": prompt}))


def test_meaning_needs_no_set_up_and_recall_is_silent_when_nothing_fits(shop):
    try:
        model_folder(DEFAULT_MODEL, download=True)
    except ModelUnavailable as error:
        missing(str(error))
    for key, value in ENTRIES.items():
        assert shop.store(key, value).duplicate is None
    prompt = "a customer was billed two times for one purchase"
    assert shop.keys(prompt)[0] == "bug:pay:twice"
    assert recalled(shop, prompt).splitlines()[1:-1] == [
        f"[individual] bug:pay:twice: {ENTRIES['bug:pay:twice']}"
    ]
    assert recalled(shop, "explain how a binary search works") == ""
    # The model knows no Chinese, so words alone decide.
    assert shop.keys("自动备份") == ["zh:backup"]
    assert recalled(shop, "请写一首诗") == "" and "zh:backup" in recalled(shop, "什么时候自动备份")


def test_recall_never_downloads_and_a_failed_download_is_not_tried_at_each_command(
    shop, monkeypatch
):
    downloads = []

    def absent(name, download=False):
        if download:
            downloads.append(name)
            raise ModelUnavailable("no network")

    monkeypatch.setattr(local_model, "model_folder", absent)
    shop.store("howto:dev:mail", ENTRIES["howto:dev:mail"])
    assert "Mailpit" in recalled(shop, "where is local mail") and downloads == []
    first, second = (shop.lore("search", "mailpit") for _ in range(2))
    assert "no network; search goes by words" in first.stderr and second.stderr == ""
    assert "Mailpit" in first.stdout and len(downloads) == 1
    assert shop.lore("embed").exit_code == 1 and len(downloads) == 2


def test_a_damaged_model_leaves_search_by_words(shop, machine, monkeypatch):
    monkeypatch.setenv("OPENLORE_SEARCH_MODEL", str(machine.home))
    shop.store("k", "Words.")
    result = shop.lore("search", "words")
    assert "Words." in result.stdout and "needs model.onnx" in result.stderr
    assert "Words." in recalled(shop, "words")
