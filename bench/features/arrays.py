"""Named arrays in a folder of .npy files: written chunk by chunk, and mapped when they are asked for."""

import io
import math
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.io.files import reading
from bench.methods.method import Arrays

_MAP_FROM_BYTES = 1 << 16
_BLOCK_BYTES = 1 << 20


@dataclass(frozen=True)
class Stored:
    """One array's file. `checksum` is the CRC-32 of its values, which begin at `offset`."""

    file: str
    dtype: str
    shape: tuple[int, ...]
    offset: int
    checksum: int

    @property
    def n_bytes(self) -> int:
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize


def checked_arrays(arrays: object, origin: str) -> dict[str, NDArray[Any]]:
    """What a method gave from `origin`, if it is arrays of numbers or text by name."""
    if not isinstance(arrays, Mapping):
        raise BenchError(
            f'{origin} gave {type(arrays).__name__}. It must give arrays by name: {{"values": array}}.'
        )
    checked = {}
    for name, value in arrays.items():
        if not isinstance(name, str) or not all(_is_word(word) for word in name.split(".")):
            raise BenchError(
                f"{origin} gave an array called {name!r}. Name it with letters, digits, _ and -, "
                "joined by single dots, as in layer.0.weight."
            )
        checked[name] = np.asarray(value, order="C")
        if checked[name].dtype.kind not in "biufcSU":
            raise BenchError(
                f"{origin} gave '{name}' as {checked[name].dtype}. Give arrays of numbers or text."
            )
    return checked


def _is_word(text: str) -> bool:
    return bool(text) and f"_{text}".replace("-", "_").isidentifier()


def chunks_of(extracted: Arrays | Iterator[Arrays]) -> Iterator[dict[str, NDArray[Any]]]:
    """The result of `extract` as checked chunks."""
    chunks: Iterable[object] = extracted if isinstance(extracted, Iterator) else [extracted]
    return (checked_arrays(chunk, "extract") for chunk in chunks)


def write_arrays(folder: Path, chunks: Iterable[Arrays]) -> dict[str, Stored]:
    """Join the chunks along their first axis in `folder`, holding one at a time."""
    stored: dict[str, Stored] = {}
    for chunk in chunks:
        for name, array in chunk.items():
            if before := stored.get(name):
                stored[name] = _append(folder, name, before, array)
            else:
                file, header = f"{len(stored)}.npy", _header(array.dtype.str, array.shape)
                with (folder / file).open("wb") as output:
                    output.write(header)
                    output.write(_bytes(array))
                stored[name] = Stored(
                    file, array.dtype.str, array.shape, len(header), zlib.crc32(_bytes(array))
                )
    return stored


def _append(folder: Path, name: str, before: Stored, array: NDArray[Any]) -> Stored:
    if not (array.ndim and before.shape) or (array.dtype.str, array.shape[1:]) != (
        before.dtype,
        before.shape[1:],
    ):
        raise BenchError(
            f"extract gave '{name}' as {np.dtype(before.dtype)} {before.shape} and then as {array.dtype} "
            f"{array.shape}. Chunks are joined along their first axis, and must agree in all else."
        )
    shape = (before.shape[0] + len(array), *before.shape[1:])
    with (folder / before.file).open("rb+") as output:
        output.write(_header(before.dtype, shape))  # NumPy pads the header so that the first axis can grow.
        output.seek(0, io.SEEK_END)
        output.write(_bytes(array))
    return Stored(before.file, before.dtype, shape, before.offset, zlib.crc32(_bytes(array), before.checksum))


def _bytes(array: NDArray[Any]) -> memoryview:
    return array.reshape(-1).view(np.uint8).data


def _header(dtype: str, shape: tuple[int, ...]) -> bytes:
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": dtype, "fortran_order": False, "shape": shape})
    return header.getvalue()


def is_intact(folder: Path, stored: Stored) -> bool:
    """Whether the file still holds the values that were written."""
    checksum = 0
    with (folder / stored.file).open("rb") as file:
        file.seek(stored.offset)
        while block := file.read(_BLOCK_BYTES):
            checksum = zlib.crc32(block, checksum)
        return (checksum, file.tell()) == (stored.checksum, stored.offset + stored.n_bytes)


class StoredArrays(Mapping[str, NDArray[Any]]):
    """Read-only arrays. A large one is mapped anew each time, so dropping it frees its memory and file."""

    def __init__(self, folder: Path, stored: Mapping[str, Stored]) -> None:
        self._folder, self._stored = folder, stored
        self._small: dict[str, NDArray[Any]] = {}

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self._small:
            stored = self._stored[name]
            with reading(path := self._folder / stored.file):
                if stored.n_bytes >= _MAP_FROM_BYTES:
                    return np.asarray(np.memmap(path, stored.dtype, "r", stored.offset, stored.shape))
                values = path.read_bytes()[stored.offset :]
            self._small[name] = np.frombuffer(values, stored.dtype).reshape(stored.shape)
        return self._small[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._stored)

    def __len__(self) -> int:
        return len(self._stored)
