"""Downloading the files that a card lists, each checked against its checksum."""

from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import pooch
from tqdm import tqdm

from bench.core.errors import BenchError
from bench.datasets.locating import locate
from bench.datasets.problems import Problems
from bench.io.files import reading


@dataclass(frozen=True)
class Fetched:
    """Where the dataset is, and how many of its files were downloaded or were there already."""

    folder: Path
    downloaded: int
    present: int


def fetch_dataset(spec: str, base_url: str | None = None) -> Fetched:
    """Download what is missing or damaged of `NAME` or `NAME=DIR`, from the card's address or a mirror.

    A file takes its place only once its checksum is right, so an interrupted fetch can be run again.
    """
    card, folder = locate(spec)
    if folder is None:
        raise BenchError(f"{card.name} is simulated, so there is nothing to fetch.")
    if card.download is None:
        raise BenchError(f"{card.name} cannot be fetched. {card.obtain}".strip())
    base_url = card.download.base_url if base_url is None else base_url
    if not base_url.lower().startswith(("http://", "https://")):
        raise BenchError(f"--base-url is {base_url!r}. Give an address that begins with https:// or http://.")
    checksums = card.download.sha256
    wanted = [name for name, sha256 in checksums.items() if not _is_intact(folder / name, sha256)]
    pooch.get_logger().setLevel("WARNING")
    problems = Problems()
    for name in tqdm(wanted, desc=card.name, unit="file", disable=None, leave=False):
        url, path = f"{base_url.rstrip('/')}/{quote(name)}", folder / name
        try:
            pooch.retrieve(url, f"sha256:{checksums[name]}", path.name, path.parent)
        except OSError as error:  # The errors of `requests` are among these.
            problems.add(
                f"{url} could not be fetched to {path}: {_reason(error)}. Run the command again, which "
                "keeps the files that have arrived, or give a mirror with --base-url."
            )
            break
        except ValueError:
            problems.add(f"{url} does not match its checksum and was not kept. Try a mirror with --base-url.")
    problems.raise_any()
    return Fetched(folder, len(wanted), len(checksums) - len(wanted))


def _is_intact(path: Path, sha256: str) -> bool:
    with reading(path):
        return path.is_file() and bool(pooch.file_hash(str(path)) == sha256)


def _reason(error: OSError) -> str:
    response = getattr(error, "response", None)
    if response is not None:
        return f"the server answered {response.status_code}"
    return error.strerror if isinstance(error.strerror, str) else type(error).__name__
