"""From a settled file to its stored result."""
