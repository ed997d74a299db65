"""Finding a model's files: a folder, the cache, or the Hub."""

import hashlib
import io
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from huggingface_hub import errors, get_hf_file_metadata, hf_hub_url, snapshot_download
from huggingface_hub.utils import httpx
from tqdm import tqdm

from skillrag.errors import SkillRagError, one_line
from skillrag.tasks import Progress, Report, silent

_WANTED = ["*.json", "*.safetensors", "*.jinja", "*.model", "merges.txt"]
# Mistral's repositories hold the weights a second time, for its own library.
_UNWANTED = ["*/*", "consolidated*"]
_TOKENIZERS = ("tokenizer.json", "tokenizer.model", "vocab.json", "spiece.model")
_HUB_SECONDS = 30
_DIGEST_SAMPLES = 64
_DIGEST_SAMPLE_BYTES = 65_536


@dataclass(frozen=True)
class Size:
    """In bytes."""

    weights: int
    missing: int
    """What is still to be downloaded."""


def model_folder(name: str, report: Report = silent) -> Path:
    """The folder that holds the model. A cached model never touches the network."""
    folder = Path(name).expanduser()
    if not folder.is_dir():
        folder = _cached(name) or _download(name, report)
    if missing := _missing(folder):
        raise _unusable(name, missing)
    return folder


def size_of(name: str) -> Size:
    """Downloads nothing, but raises what a download of the model would."""
    if Path(name).expanduser().is_dir() or _cached(name):
        return Size(sum(it.stat().st_size for it in weight_files(model_folder(name))), 0)
    try:
        return _size_on_hub(name)
    except Exception as error:
        raise _explained(name, error) from error


def weight_files(folder: Path) -> list[Path]:
    index = folder / "model.safetensors.index.json"
    if not index.exists():
        return [folder / "model.safetensors"]
    return [
        folder / it for it in sorted(set(json.loads(index.read_bytes())["weight_map"].values()))
    ]


def weights_digest(folder: Path) -> str:
    """Identifies the weights from evenly spaced samples, without reading gigabytes."""
    digest = hashlib.sha256()
    for path in sorted(folder.glob("*.safetensors")):
        size = path.stat().st_size
        with path.open("rb") as file:
            for sample in range(_DIGEST_SAMPLES):
                file.seek(size * sample // _DIGEST_SAMPLES)
                digest.update(file.read(_DIGEST_SAMPLE_BYTES))
    return digest.hexdigest()[:16]


def _snapshot(name: str, **options: Any) -> Any:
    return snapshot_download(name, allow_patterns=_WANTED, ignore_patterns=_UNWANTED, **options)


def _cached(name: str) -> Path | None:
    try:
        folder = Path(_snapshot(name, local_files_only=True))
    except (OSError, ValueError):
        return None
    # A download that stopped, or another program's, may have left out any file.
    return folder if not _missing(folder) and _has_template(folder) else None


def _missing(folder: Path) -> str | None:
    """What a folder lacks to be a model."""
    if not all(path.exists() for path in [folder / "config.json", *weight_files(folder)]):
        return "config.json and safetensors weights"
    if not any((folder / name).exists() for name in _TOKENIZERS):
        return "its tokenizer's files"
    return None


def _has_template(folder: Path) -> bool:
    settings = folder / "tokenizer_config.json"
    return settings.exists() and (
        any(folder.glob("chat_template.*")) or "chat_template" in json.loads(settings.read_bytes())
    )


def _download(name: str, report: Report) -> Path:
    doing = f"Downloading {name}"
    report(Progress(doing))
    try:
        total = _size_on_hub(name).missing
        report(Progress(doing, 0, total, "B"))
        return Path(_snapshot(name, tqdm_class=_byte_counter(report, doing, total)))
    except Exception as error:
        raise _explained(name, error) from error


def _size_on_hub(name: str) -> Size:
    # A gated repository lists its files to anyone, so ask for one. Unlike a download, this is not
    # retried, so a machine that is offline hears of it at once.
    get_hf_file_metadata(hf_hub_url(name, "config.json"), timeout=_HUB_SECONDS)
    files = _snapshot(name, dry_run=True, tqdm_class=_byte_counter(silent, "", 0))
    return Size(
        weights=sum(file.file_size for file in files if file.filename.endswith(".safetensors")),
        missing=sum(file.file_size for file in files if file.will_download),
    )


def _byte_counter(report: Report, doing: str, total: int) -> type[Any]:
    furthest = 0

    class Counter(tqdm):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            options.pop("name", None)
            super().__init__(*arguments, **options | {"file": io.StringIO(), "disable": False})

        def display(self, msg: str | None = None, pos: int | None = None) -> None:
            nonlocal furthest
            # The Hub keeps two byte counters, received and written; either may be ahead.
            if self.unit == "B" and self.n > furthest:
                furthest = int(self.n)
                report(Progress(doing, min(furthest, total), total, "B"))

    return Counter


def _unusable(name: str, missing: str) -> SkillRagError:
    return SkillRagError(f"{name} is not a usable model: it needs {missing}.")


def _explained(name: str, error: BaseException) -> SkillRagError:
    causes = [error]
    while cause := causes[-1].__cause__:
        causes.append(cause)

    def caused_by(*kinds: type[BaseException]) -> bool:
        return any(isinstance(cause, kinds) for cause in causes)

    # A gated repository is also a kind of missing one, so it is tested first.
    if caused_by(errors.GatedRepoError):
        return SkillRagError(
            f"{name} is gated: accept its licence at https://huggingface.co/{name}, "
            "then run `hf auth login` or set HF_TOKEN."
        )
    if caused_by(errors.RepositoryNotFoundError, errors.HFValidationError):
        return SkillRagError(f"Unknown model {name!r}: it is neither a folder nor on the Hub.")
    if caused_by(errors.RemoteEntryNotFoundError):
        return _unusable(name, "config.json")
    if refusal := next((it for it in causes if isinstance(it, errors.HfHubHTTPError)), None):
        status = refusal.response.status_code
        remedy = (
            "check that your token (`hf auth login` or HF_TOKEN) and your network allow it"
            if status in (401, 403)
            else "try again later"
        )
        return SkillRagError(f"The Hub refused the download of {name} (HTTP {status}): {remedy}.")
    if caused_by(httpx.TransportError, errors.DryRunError, ConnectionError):
        return SkillRagError(
            f"{name} is not downloaded yet and the Hub cannot be reached: "
            "check the network, or pass --model a folder."
        )
    return SkillRagError(f"The download of {name} failed; try again. {one_line(error)}")
