"""The errors that knowledge commands, tools and pages show to their user."""

from openlore.base.errors import Refusal


class KnowledgeError(Refusal):
    """A request cannot be met. The message says why, for a person or an agent to act on."""


class ModelError(KnowledgeError):
    """A model is unreachable, or its answer cannot be used."""


class ModelTimedOut(ModelError):
    """A model server did not answer in time, perhaps because it is loading the model."""
