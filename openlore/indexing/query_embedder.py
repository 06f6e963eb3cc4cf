"""The background process that fetches and loads the model, and then embeds queries.

It first says which model it has. Then it answers each line, a query as JSON, with one line.
"""

import base64
import json
import re
import sys
from typing import Any

from openlore.base.embedding.models import ModelUnavailable, model_folder
from openlore.indexing import child
from openlore.session.worker.confine import restrict_files

_WORD = re.compile(r"[^\W\d_]{3,40}")


def _serve(order: dict[str, Any]) -> None:
    folder = model_folder(order["model"], download=True)
    assert folder is not None
    from openlore.base.embedding.embedder import Embedder

    embedder = Embedder(folder)
    restrict_files([])
    child.say(folder=str(folder), id=embedder.id, size=embedder.size)
    for line in sys.stdin:
        query = json.loads(line)
        vector = base64.b64encode(embedder.embed(query, is_query=True).tobytes()).decode()
        known = list(filter(embedder.knows, set(_WORD.findall(query.lower()))))
        child.say(vector=vector, known_words=known)


if __name__ == "__main__":
    child.run(_serve, ModelUnavailable)
