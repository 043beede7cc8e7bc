import sys

from edge_eyes.cli import main

sys.exit(main())
