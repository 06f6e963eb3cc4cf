"""GNU sed: `parser` reads a script, `compiler` turns it into a function, `editor` runs that."""
