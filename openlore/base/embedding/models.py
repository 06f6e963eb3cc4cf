"""Finds the files of an embedding model, and fetches them from Hugging Face when asked to.

A model is a folder with `tokenizer.json` and an ONNX file. This module imports nothing heavy.
"""

import hashlib
import os
from pathlib import Path

from platformdirs import user_cache_path

OFF = "off"
DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
#: Names the model where the settings name none.
MODEL_VARIABLE = "OPENLORE_SEARCH_MODEL"

TOKENIZER_FILE = "tokenizer.json"
#: The first of these that a model has is used.
ONNX_FILES = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
#: Optional: how Sentence Transformers pools the model's output, and which prompts it expects.
POOLING_FILE, PROMPTS_FILE = "1_Pooling/config.json", "config_sentence_transformers.json"

_DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_DEFAULT_SHA256 = {
    ONNX_FILES[0]: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    TOKENIZER_FILE: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
}


class ModelUnavailable(Exception):
    """The model cannot be fetched or loaded. The text gives the cause, and names no host path."""


def chosen_model(setting: str | None = None) -> str:
    """A repository, an absolute path or `OFF`, given the value of `search.model`."""
    name = setting or os.environ.get(MODEL_VARIABLE) or DEFAULT_MODEL
    return os.path.abspath(os.path.expanduser(name)) if name.startswith((".", "~")) else name


def model_folder(name: str, *, download: bool = False) -> Path | None:
    """The folder of the model that `chosen_model` gave. None if it is off or not fetched yet.

    With `download`, it blocks to fetch what is missing, and raises `ModelUnavailable`.
    """
    if name == OFF:
        return None
    if os.path.isabs(name):
        return Path(name)
    folder = user_cache_path("openlore") / "models" / name.replace("/", "--")
    if name == DEFAULT_MODEL:
        folder = folder.with_name(f"{folder.name}-{_DEFAULT_REVISION[:8]}")
    if download and not folder.is_dir():
        _download(name, folder)
    return folder if folder.is_dir() else None


def model_files(folder: Path) -> list[Path]:
    """All that the embedder reads: the ONNX file, the tokenizer, and any optional files.

    Raises `ModelUnavailable`.
    """
    networks = [folder / name for name in ONNX_FILES if (folder / name).is_file()]
    if not networks or not (folder / TOKENIZER_FILE).is_file():
        raise ModelUnavailable(f"the model's folder needs model.onnx and {TOKENIZER_FILE}")
    optional = (folder / name for name in (POOLING_FILE, PROMPTS_FILE))
    return [networks[0], folder / TOKENIZER_FILE, *filter(Path.is_file, optional)]


def _download(name: str, folder: Path) -> None:
    """The folder appears only when it is whole."""
    import tempfile

    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    try:
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".fetching-", dir=folder.parent) as temporary:
            _fetch_files(name, fetched := Path(temporary, "model"))
            fetched.rename(folder)
    except ModelUnavailable:
        raise
    except Exception as error:
        # Another process may have fetched it meanwhile.
        if not folder.is_dir():
            raise ModelUnavailable(f"cannot fetch {name}: {_cause(error)}") from error


def _fetch_files(name: str, folder: Path) -> None:
    from huggingface_hub import hf_hub_download, list_repo_files

    if name == DEFAULT_MODEL:
        for file, expected in _DEFAULT_SHA256.items():
            hf_hub_download(name, file, revision=_DEFAULT_REVISION, local_dir=folder, token=False)
            if hashlib.sha256((folder / file).read_bytes()).hexdigest() != expected:
                raise ModelUnavailable(f"cannot fetch {name}: {file} has the wrong SHA-256")
        return
    offered = list_repo_files(name)
    networks = [file for file in ONNX_FILES if file in offered]
    if not networks or TOKENIZER_FILE not in offered:
        raise ModelUnavailable(f"{name} has no ONNX file, or no {TOKENIZER_FILE}")
    for file in {networks[0], TOKENIZER_FILE, POOLING_FILE, PROMPTS_FILE}.intersection(offered):
        hf_hub_download(name, file, local_dir=folder)


def _cause(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    if status := getattr(getattr(error, "response", None), "status_code", None):
        return f"HTTP status {status}"
    return getattr(error, "strerror", None) or str(error).partition("\n")[0] or type(error).__name__
