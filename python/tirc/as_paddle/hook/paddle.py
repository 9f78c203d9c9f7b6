"""What `import paddle` finds in a child process of tirc.as_paddle. It makes the switch, and steps aside."""

import importlib
import sys

from tirc.as_paddle import install

del sys.modules["paddle"]
install()
importlib.import_module("paddle")
