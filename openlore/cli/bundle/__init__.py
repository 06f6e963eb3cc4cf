"""One executable that holds the runtime, the documents and their indexes.

Building: `selection` picks the files, `staging` lays out the payload, and `freezing` runs
PyInstaller on the `recipe`. `cli._frozen` is the entry point of the result.
"""
