"""Commands that exist only for callers who may write to a docset."""
