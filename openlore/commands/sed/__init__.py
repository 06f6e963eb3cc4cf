"""GNU sed: `parser` reads a script, `compiler` turns it into closures, `editor` runs them."""
