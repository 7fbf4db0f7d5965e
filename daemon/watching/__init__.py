"""Finding the exports: listings against the ledger, brought forward by the system's events."""
