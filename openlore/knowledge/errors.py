class KnowledgeError(Exception):
    """A request that cannot be met. The message says why, for a person or an agent to act on."""


class ModelError(KnowledgeError):
    """The model is absent, slow, or gave an answer of no use."""
