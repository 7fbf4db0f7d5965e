"""One module a command, each with a `register(app)`.

All are imported for `--help`, so each imports the numerical code inside its function.
"""
