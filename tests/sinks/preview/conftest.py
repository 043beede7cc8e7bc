from browser_rig import chromium, page  # noqa: F401 (fixtures)
from head_rig import sitter  # noqa: F401
