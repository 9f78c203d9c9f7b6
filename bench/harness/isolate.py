"""Runs foreign code in a child process, so that its crash, its log and its memory are its own."""

import multiprocessing
import os
import sys
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, Self

TIMEOUT_SECONDS = 900


class EngineError(Exception):
    """An engine or a converter could not do what was asked of it."""


def _serve(pipe: Connection) -> None:
    if not os.environ.get("TIRC_BENCH_VERBOSE"):
        sink = os.open(os.devnull, os.O_WRONLY)
        os.dup2(sink, sys.stdout.fileno())
        os.dup2(sink, sys.stderr.fileno())
    while True:
        function, arguments = pipe.recv()
        try:
            pipe.send(function(*arguments))
        except Exception as error:
            pipe.send(EngineError(" ".join(f"{error}".split())[:300] or type(error).__name__))


class Child:
    """A fresh Python process that calls functions on request, and keeps its state between them."""

    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(far_end,), daemon=True)
        self._process.start()
        far_end.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.join()

    def call(self, function: Callable[..., Any], *arguments: object) -> Any:
        try:
            self._pipe.send((function, arguments))
            if not self._pipe.poll(TIMEOUT_SECONDS):
                self._process.kill()
                raise EngineError(f"no answer in {TIMEOUT_SECONDS} s")
            result = self._pipe.recv()
        except (EOFError, ConnectionError):
            self._process.join()
            raise EngineError(f"crashed with status {self._process.exitcode}") from None
        if isinstance(result, EngineError):
            raise result
        return result


def isolated(function: Callable[..., Any], *arguments: object) -> Any:
    with Child() as child:
        return child.call(function, *arguments)
