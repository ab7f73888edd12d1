import sys

from jev_plugin.cli.main import main

sys.exit(main())
