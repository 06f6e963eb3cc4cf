"""Commands that exist only on a server where people sign in."""
