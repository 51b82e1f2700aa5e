"""What the report and an explanation share: one HTML file that holds its style, script and pictures."""

import base64
import hashlib
import io
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np
from matplotlib.colors import to_rgb
from numpy.typing import NDArray
from PIL import Image

from bench.reporting.wording import counted, percent

_SCRIPTS = ("text.js", "timelines.js", "mistakes.js", "start.js")
_LARGEST_PICTURE = (640, 640)
_JPEG_QUALITY = 75


def rendered(template: str, **values: Any) -> str:
    """A page. Its policy lets the browser run this package's script alone, and load nothing."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(percent=percent, counted=counted, base64=as_base64, jpeg=_jpeg, ink=ink_on)
    assets = files(__package__) / "assets"
    script = "\n".join((assets / name).read_text("utf-8") for name in _SCRIPTS)
    return environment.get_template(template).render(
        style=(assets / "page.css").read_text("utf-8"),
        script=script,
        script_hash=as_base64(hashlib.sha256(script.encode()).digest()),
        **values,
    )


def as_base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def ink_on(background: Any) -> str:
    """The colour of text that can be read on a Matplotlib colour."""
    brightness = np.dot(to_rgb(background), (0.299, 0.587, 0.114))
    return "#000" if brightness > 0.5 else "#fff"


def _jpeg(image: NDArray[np.uint8]) -> bytes:
    picture, buffer = Image.fromarray(image), io.BytesIO()
    picture.thumbnail(_LARGEST_PICTURE)
    picture.save(buffer, "JPEG", quality=_JPEG_QUALITY)
    return buffer.getvalue()
