"""The built-in embedding model, which is the one that the ranked search of documents uses."""

import functools
import os
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from openlore.base.embedding.models import (
    DEFAULT_MODEL,
    MODEL_VARIABLE,
    OFF,
    ModelUnavailable,
    chosen_model,
    model_folder,
)
from openlore.knowledge.errors import ModelError
from openlore.knowledge.files import make_parent, user_path
from openlore.knowledge.words import all_words

if TYPE_CHECKING:
    from openlore.base.embedding.embedder import Embedder

_RETRY_SECONDS = 3600


class LocalEmbedder(NamedTuple):
    """Runs the model in this process, loading it on first use. Methods raise `ModelError`."""

    folder: Path

    @property
    def name(self) -> str:
        return f"builtin:{_load(self.folder).id}"

    @property
    def chunk_size(self) -> int:
        return 600

    def embed(
        self, texts: Sequence[str], seconds: float, *, is_query: bool = False
    ) -> list[list[float]]:
        """A unit vector for each text. `seconds` bounds the wait for the model to load."""
        model = _load_within(self.folder, seconds)
        return [model.embed(text, is_query=is_query).tolist() for text in texts]

    def understands(self, text: str) -> bool:
        """Whether the vector of `text` means anything.

        The default model knows only English, and finds any two texts in another language alike.
        """
        if chosen_model() != DEFAULT_MODEL:
            return True
        words = [word for word in all_words(text[:2000]) if not word.isdigit()]
        known = sum(word.isascii() and _load(self.folder).knows(word) for word in words)
        return known * 2 >= len(words)


def local_embedder() -> LocalEmbedder | None:
    """The model, or None if it is switched off or has not been fetched."""
    folder = model_folder(chosen_model())
    return LocalEmbedder(folder) if folder else None


def needs_fetching() -> bool:
    return chosen_model() != OFF and local_embedder() is None


def fetch_model(announce: Callable[[str], None], *, always: bool) -> None:
    """Download the model if it is missing. Raises `ModelError`.

    Unless `always`, nothing is tried within an hour of the last attempt, which must have failed.
    """
    marker = user_path("STATE", "model-fetch")
    is_recent = os.path.exists(marker) and time.time() - os.path.getmtime(marker) < _RETRY_SECONDS
    if not needs_fetching() or (is_recent and not always):
        return
    announce(f"fetching the embedding model {chosen_model()} from Hugging Face, once")
    try:
        model_folder(chosen_model(), download=True)
    except ModelUnavailable as error:
        Path(make_parent(marker)).touch()
        raise ModelError(str(error)) from None


def _load_within(folder: Path, seconds: float) -> "Embedder":
    loading = threading.Thread(target=_try_to_load, args=(folder,), daemon=True)
    loading.start()
    loading.join(min(seconds, threading.TIMEOUT_MAX))
    if loading.is_alive():
        raise ModelError(f"the built-in model did not load in {seconds:.3g} s")
    return _load(folder)


def _load(folder: Path) -> "Embedder":
    loaded = _try_to_load(folder)
    if isinstance(loaded, str):
        is_fetched = not os.path.isabs(chosen_model())
        advice = f"remove {folder}, and run `lore embed`" if is_fetched else f"see {MODEL_VARIABLE}"
        raise ModelError(f"{loaded}; {advice}")
    return loaded


@functools.cache
def _try_to_load(folder: Path) -> "Embedder | str":
    """The model, or why it cannot be loaded."""
    try:
        from openlore.base.embedding.embedder import Embedder

        return Embedder(folder)
    except (ImportError, ModelUnavailable) as error:
        return str(error)
