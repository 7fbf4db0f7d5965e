"""Everything with a side effect: files, the store, the broker, the page and the commands."""
