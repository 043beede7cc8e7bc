"""Model bundles, the installed ones and their updates."""
