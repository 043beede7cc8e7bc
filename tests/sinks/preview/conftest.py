from browser_rig import chromium, page  # noqa: F401 (fixtures)
