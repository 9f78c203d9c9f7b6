"""What a model's folder says about it: its signature, its inference.yml and its letters."""

import os
import tarfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import yaml

from .. import Error, Model, _native, compile, inspect

PathLike = str | os.PathLike[str]
T = TypeVar("T")

SETTINGS_FILE = "inference.yml"
IMAGENET = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]  # Means and deviations, of pixels from 0 to 1.
CENTRED = [0.5] * 3, [0.5] * 3


class Settings:
    """One model, whose first output must have `output_rank` axes."""

    def __init__(self, path: PathLike, role: str, output_rank: int) -> None:
        self.path = path
        signature = inspect(path)
        self.input, self.output = signature.inputs[0], signature.outputs[0]
        if len(signature.inputs) != 1 or len(self.input.shape) != 4 or len(self.output.shape) != output_rank:
            raise Error(
                f"{path} is not a PP-OCR {role}: it takes {[info.shape for info in signature.inputs]} and gives "
                f"{self.output.shape}. Check which folder is which."
            )
        self.file, text = _settings_file(path)
        self._steps = self._parse(text)

    def has(self, step: str) -> bool:
        return step in self._steps

    def get(self, step: str, key: str, convert: Callable[[Any], T], default: T) -> T:
        """A setting of one of the preprocessing steps, or of "PostProcess"."""
        arguments = self._steps.get(step)
        if not isinstance(arguments, dict) or arguments.get(key, "null") == "null":
            return default
        try:
            return convert(arguments[key])
        except (ValueError, TypeError, LookupError, ZeroDivisionError):
            raise Error(f"{self.file}: tirc.ocr cannot use {step}'s {key}, {arguments[key]!r:.80}.") from None

    def compile(
        self,
        size: tuple[int | None, int | None],
        usual_scaling: tuple[list[float], list[float]],
        usual_order: str,
        **options: Any,
    ) -> Model:
        """For one RGB picture of this height and width."""
        scale = self.get("NormalizeImage", "scale", _fraction, 1 / 255)
        mean, std = (
            [value / scale for value in self.get("NormalizeImage", key, _numbers, usual)]
            for key, usual in zip(("mean", "std"), usual_scaling, strict=True)
        )
        is_bgr = self.get("DecodeImage", "img_mode", one_of("BGR", "RGB"), usual_order) == "BGR"
        name = self.input.name
        shapes = {name: (1, 3, *size)}
        return compile(self.path, shapes, pixels=name, mean=mean, std=std, swap_channels=is_bgr, **options)

    def _parse(self, text: bytes) -> dict[str, Any]:
        try:
            # The base loader leaves every value a string, so that letters such as 1, ~ and = stay letters.
            content = yaml.load(text, yaml.CBaseLoader) or {}
            steps = content.get("PreProcess", {}).get("transform_ops", [])
            return {key: value for step in steps for key, value in step.items()} | {
                "PostProcess": content.get("PostProcess")
            }
        except (yaml.YAMLError, AttributeError, TypeError) as error:
            raise Error(f"{self.file} is damaged. Download it again. ({error})") from None


def _settings_file(model: PathLike) -> tuple[Path, bytes]:
    """The inference.yml beside the program, which may be in an archive. It is empty if there is none."""
    program = Path(os.fsdecode(_native.model_files(os.fsencode(model))[0]))
    try:
        if program.suffix.lower() in (".json", ".pdmodel") or not tarfile.is_tarfile(program):
            for file in program.parent.iterdir():
                if file.name.lower() == SETTINGS_FILE:
                    return file, file.read_bytes()
        else:
            with tarfile.open(program) as archive:
                for member in archive:
                    if Path(member.name).name.lower() == SETTINGS_FILE and (content := archive.extractfile(member)):
                        return program / member.name, content.read()
    except (OSError, tarfile.TarError) as error:
        raise Error(f"cannot read the {SETTINGS_FILE} of {model}: {error}") from None
    return program.with_name(SETTINGS_FILE), b""


def one_of(*choices: str) -> Callable[[str], str]:
    return lambda text: choices[choices.index(text)]


def sizes(count: int) -> Callable[[list[str]], list[int]]:
    def convert(values: list[str]) -> list[int]:
        if not isinstance(values, list) or len(values) != count:
            raise ValueError(values)
        return [size(value) for value in values]

    return convert


def size(text: str) -> int:
    if not 0 < int(text) < 2**15:
        raise ValueError(text)
    return int(text)


def _numbers(values: list[str]) -> list[float]:
    return [float(value) for value in values]


def _fraction(text: str) -> float:
    """Such as "1./255."."""
    numerator, _, denominator = text.partition("/")
    return 1 / (float(denominator or 1) / float(numerator))


def _read_text(path: PathLike) -> str:
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise Error(f"cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise Error(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def letters_of(recogniser: Settings, file: PathLike | None) -> list[str]:
    """The text of each class: nothing for the first, then the dictionary, and in most models a space."""
    letters: list[str]
    if file is None:
        letters = recogniser.get("PostProcess", "character_dict", lambda values: list(map(str, values)), [])
        if not letters:
            raise Error(f"{recogniser.path} has no inference.yml that lists its letters. Give its dictionary file.")
    else:
        # Not splitlines or a bare strip: a dictionary's letters include U+3000 and other kinds of space.
        letters = [line if line == " " else line.strip(" \t") for line in _read_text(file).split("\n")]
        while letters and not letters[-1]:
            letters.pop()
    classes = recogniser.output.shape[-1] or len(letters) + 2
    if "" in letters and len(letters) + 2 != classes:
        raise Error(f"line {letters.index('') + 1} of {file or recogniser.file} is empty. Give one letter a line.")
    if classes - len(letters) not in (1, 2):
        raise Error(
            f"{file or recogniser.file} has {len(letters)} letters, but {recogniser.path} needs {classes - 2} "
            f"(or {classes - 1} with no class for the space). Give the dictionary that it was trained with."
        )
    return ["", *letters, " "]
