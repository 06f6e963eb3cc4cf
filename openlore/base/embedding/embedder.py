"""Runs an embedding model on the processor. Importing this module loads ONNX Runtime."""

import hashlib
import json
import os
import re
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy
from numpy.typing import NDArray

from openlore.base.embedding.models import (
    POOLING_FILE,
    PROMPTS_FILE,
    ModelUnavailable,
    model_files,
)

# ONNX Runtime's wheels report to Microsoft unless this is set before they are loaded.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime
import tokenizers

#: The model reads no more of a text, and no more of a query, for which someone is waiting.
MOST_TOKENS, MOST_QUERY_TOKENS = 192, 48

_WORD = re.compile(r"[^\W\d_]{3,40}")
_TRANSLATIONS = (
    (
        "The dog sleeps.",
        "It is raining.",
        "I bought a book.",
        "Open the window.",
        "He is a doctor.",
    ),
    ("Собака спит.", "Идёт дождь.", "Я купил книгу.", "Открой окно.", "Он врач."),
)

Vector = NDArray[numpy.float32]


class Embedder:
    """A loaded model. Any thread may use it. Raises `ModelUnavailable`.

    Texts are run one at a time: a quantised model's output depends on what else is in a batch.
    """

    def __init__(self, folder: Path) -> None:
        files = model_files(folder)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        tokenizers.set_max_threads(1)
        try:
            self._session = onnxruntime.InferenceSession(
                files[0], options, providers=["CPUExecutionProvider"]
            )
            self._inputs = [each.name for each in self._session.get_inputs()]
            tokenizer = tokenizers.Tokenizer.from_file(str(files[1]))
            tokenizer.padding = None
            self._tokenizer = tokenizer.compile()
            self._takes_first = _options(folder / POOLING_FILE).get("pooling_mode_cls_token")
            self._prompts = _options(folder / PROMPTS_FILE).get("prompts") or {}
            #: The length of a vector.
            self.size = len(self.embed("size"))
            #: The same for two folders only if they give the same vectors.
            self.id = _digest(files)
        except Exception as error:
            # Neither library has a base class for its errors.
            cause = str(error).replace(f"{folder}/", "").partition("\n")[0]
            raise ModelUnavailable(f"cannot load the model: {cause}") from error

    def embed(self, text: str, *, is_query: bool = False) -> Vector:
        """A unit vector. The closer two texts are in meaning, the larger is their dot product."""
        prompt = self._prompts.get("query" if is_query else "document", "")
        text = (prompt + text[: 40 * MOST_TOKENS]).encode(errors="replace").decode()
        cut = tokenizers.Truncation(MOST_QUERY_TOKENS if is_query else MOST_TOKENS)
        ids = numpy.array([self._tokenizer.encode(text, truncation=cut).ids], numpy.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": numpy.ones_like(ids),
            "token_type_ids": numpy.zeros_like(ids),
        }
        output = self._session.run(None, {name: inputs[name] for name in self._inputs})[0][0]
        if output.ndim > 1:
            output = output[0] if self._takes_first else output.mean(axis=0)
        vector: Vector = (output / (numpy.linalg.norm(output) or 1)).astype(numpy.float32)
        return vector

    def knows(self, word: str) -> bool:
        """Whether a word is a single token of the model, as common words are."""
        return len(self._tokenizer.encode(word, add_special_tokens=False).ids) == 1

    def known_words(self, text: str) -> list[str]:
        """The words of three letters or more that the model `knows`, in lower case."""
        return list(filter(self.knows, _WORD.findall(text.lower())))

    def understands(self, query: str) -> bool:
        """False if the query seems not to be English, and the model has only that.

        Such a model finds all texts of another language alike.
        """
        words, known = _WORD.findall(query.lower()), self.known_words(query)
        english = sum(map(str.isascii, known))
        if any(letter.isalpha() and not letter.isascii() for letter in query):
            return english > 0.6 * len(words) or self._is_multilingual
        return english >= len(words) / 4 or len(words) < 4 or self._is_multilingual

    @cached_property
    def _is_multilingual(self) -> bool:
        """Whether it pairs some sentences with their translations."""
        english, others = (numpy.array(list(map(self.embed, texts))) for texts in _TRANSLATIONS)
        return bool(((english @ others.T).argmax(axis=1) == numpy.arange(len(english))).all())


def _options(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_bytes())) if path.is_file() else {}


def _digest(files: list[Path]) -> str:
    digest = hashlib.sha256(b"%d" % MOST_TOKENS)
    for path in files:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:24]
