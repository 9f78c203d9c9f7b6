"""Puts tirc behind `paddle.inference`, for programs that import Paddle themselves."""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

from .. import inference
from ._stand_in import StandInLoader

__all__ = ["install"]

# Holds a module `paddle` that calls `install`. Child processes inherit the search path, and so the switch.
_HOOK_FOLDER = str(Path(__file__).with_name("hook"))


class _Finder:
    """Finds the installed Paddle behind the hook, or else the stand-in."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name == "paddle":
            return self._installed_paddle() or StandInLoader.spec(name)
        if name == "paddle.inference":
            return ModuleSpec(name, self)  # type: ignore[arg-type]
        if name.startswith("paddle.") and StandInLoader.made(sys.modules.get("paddle")):
            return StandInLoader.spec(name)
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = inference  # An import returns what it finds here.

    def _installed_paddle(self) -> ModuleSpec | None:
        search_path = [folder for folder in sys.path if folder != _HOOK_FOLDER]
        for finder in sys.meta_path:
            spec = None if finder is self else finder.find_spec("paddle", search_path)
            # Without an origin it is just some folder called paddle.
            if spec is not None and spec.origin is not None:
                return spec
        return None


_finder = _Finder()


def install() -> None:
    """Make `paddle.inference` tirc's, here and in `multiprocessing` workers. Call it before importing the client.

    The rest of `paddle` is the installed Paddle or, without one, a stand-in that knows only of the CPU.
    """
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)
    if _HOOK_FOLDER not in sys.path:
        sys.path.insert(1, _HOOK_FOLDER)
    if "paddle" in sys.modules:
        sys.modules["paddle.inference"] = vars(sys.modules["paddle"])["inference"] = inference
