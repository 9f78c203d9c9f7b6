"""usage: python -m tirc.as_paddle SCRIPT [ARGS...]
       python -m tirc.as_paddle -m MODULE [ARGS...]
       python -m tirc.as_paddle -c CODE [ARGS...]

Runs a Python program with tirc behind paddle.inference, whether Paddle is installed or not.
"""

import importlib.util
import os
import runpy
import sys
from typing import NoReturn

from . import _HOOK_FOLDER, install


def _fail(message: str) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(2)


def _run_module(name: str) -> None:
    if importlib.util.find_spec(name.partition(".")[0]) is None:
        _fail(f"tirc.as_paddle: there is no module {name!r}. Install it for {sys.executable}.")
    runpy.run_module(name, run_name="__main__", alter_sys=True)


def _run_script(path: str) -> None:
    if not os.path.exists(path):
        _fail(f"tirc.as_paddle: there is no script {path!r}. For a module, put -m before its name.")
    if not sys.flags.safe_path:
        sys.path[0] = os.path.dirname(os.path.realpath(path))
    runpy.run_path(path, run_name="__main__")


def main() -> None:
    install()
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [_HOOK_FOLDER, os.environ.get("PYTHONPATH")]))
    match sys.argv[1:]:
        case ["-h" | "--help", *_]:
            print(__doc__, end="")
        case ["-m", name, *arguments]:
            sys.argv = [name, *arguments]
            _run_module(name)
        case ["-c", code, *arguments]:
            sys.argv = ["-c", *arguments]
            sys.modules["__main__"] = module = type(sys)("__main__")
            exec(code, vars(module))
        case [path, *arguments] if not path.startswith("-"):
            sys.argv = [path, *arguments]
            _run_script(path)
        case _:
            _fail(str(__doc__).rstrip())


if __name__ == "__main__":
    main()
