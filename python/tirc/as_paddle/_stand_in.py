"""The rest of `paddle`, where it is not installed.

Clients import far more of Paddle than they use to run a model. So any name in it can be imported, subclassed and
tested with `isinstance`, but only those in `_SUPPLIED` can be called.
"""

import contextlib
import importlib
from collections.abc import Callable, Iterator
from functools import partial
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NoReturn

from .. import inference
from .._native import Error


def _returning(answer: object) -> Callable[..., object]:
    return lambda *arguments, **keywords: answer


def _set_device(device: str) -> None:
    if device.lower() != "cpu":
        raise Error(f"tirc runs only on the CPU, so it cannot use the device {device!r}. Ask for 'cpu'.")


def _try_import(module_name: str, err_msg: str | None = None) -> ModuleType:
    return importlib.import_module(module_name)


@contextlib.contextmanager
def _no_grad() -> Iterator[None]:
    yield


_DEVICES = ("cuda", "rocm", "xpu", "npu", "mlu", "ipu", "cinn", "custom_device", "distribute")
_ONLY_THE_CPU = {
    "get_device": _returning("cpu"),
    "set_device": _set_device,
    **{f"is_compiled_with_{device}": _returning(False) for device in _DEVICES},
}
_SUPPLIED: dict[str, dict[str, object]] = {
    "paddle": {
        "__version__": inference._PADDLE_VERSION,
        "__git_commit__": "tirc",
        "inference": inference,
        "enable_static": _returning(None),
        "disable_static": _returning(None),
        "disable_signal_handler": _returning(None),
        "no_grad": _no_grad,
        **_ONLY_THE_CPU,
    },
    "paddle.device": {"get_all_custom_device_type": list, "get_available_custom_device": list, **_ONLY_THE_CPU},
    "paddle.device.cuda": {"device_count": _returning(0), "empty_cache": _returning(None)},
    "paddle.distributed": {"get_rank": _returning(0), "get_world_size": _returning(1)},
    "paddle.utils": {"try_import": _try_import},
    "paddle.version": {
        "full_version": inference._PADDLE_VERSION,
        **dict(zip(("major", "minor", "patch"), inference._PADDLE_VERSION.split("."), strict=True)),
        "commit": "tirc",
        "cuda": _returning("False"),
        "cudnn": _returning("False"),
    },
}


class _Missing(type):
    """The class of each name that is not supplied."""

    _paddle_name: str

    def __call__(cls, *arguments: Any, **keywords: Any) -> NoReturn:
        raise Error(
            f"this program uses {cls._paddle_name}, but Paddle is not installed, and tirc.as_paddle supplies only "
            "paddle.inference. Install paddlepaddle too: models will still run on tirc."
        )

    def __getattr__(cls, name: str) -> object:
        return _attribute(cls._paddle_name, name)


_missing: dict[str, _Missing] = {}


def _attribute(owner: str, name: str) -> object:
    full_name = f"{owner}.{name}"
    if name.startswith("_"):
        raise AttributeError(f"tirc's stand-in for Paddle has no {full_name}")
    if full_name in _SUPPLIED:
        return importlib.import_module(full_name)
    return _missing.setdefault(full_name, _Missing(name, (), {"_paddle_name": full_name, "__module__": owner}))


class StandInLoader(Loader):
    @classmethod
    def spec(cls, name: str) -> ModuleSpec:
        return ModuleSpec(name, cls(), origin="tirc.as_paddle", is_package=True)

    @classmethod
    def made(cls, module: ModuleType | None) -> bool:
        return isinstance(getattr(module, "__loader__", None), cls)

    def exec_module(self, module: ModuleType) -> None:
        vars(module).update(_SUPPLIED.get(module.__name__, {}), __getattr__=partial(_attribute, module.__name__))
