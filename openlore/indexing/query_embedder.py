"""The background process that fetches and loads the model, and then embeds queries.

It first says which model it has. Then it answers each line, a query as JSON, with one line.
"""

import base64
import json
import sys
from typing import Any

from openlore.base.embedding.models import ModelUnavailable, model_folder
from openlore.indexing import child
from openlore.session.worker.confine import restrict_files


def _serve(order: dict[str, Any]) -> None:
    folder = model_folder(order["model"], download=True)
    assert folder is not None
    from openlore.base.embedding.embedder import Embedder

    embedder = Embedder(folder)
    restrict_files([])
    child.say(folder=str(folder), id=embedder.id, size=embedder.size)
    for line in sys.stdin:
        if not embedder.understands(query := json.loads(line)):
            child.say(vector=None)
            continue
        vector = base64.b64encode(embedder.embed(query, is_query=True).tobytes()).decode()
        child.say(vector=vector, known_words=embedder.known_words(query))


if __name__ == "__main__":
    child.run(_serve, ModelUnavailable)
