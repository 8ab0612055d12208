"""Published test vectors, read from beside the checkout."""

import json
from pathlib import Path

import pytest

from tests.support.fixtures import NO_VECTORS

VECTORS = Path(__file__).resolve().parents[3] / "shared" / "vectors"


def load(name):
    path = VECTORS / name
    if not path.exists():
        pytest.skip(f"{NO_VECTORS} {path}")
    return json.loads(path.read_bytes())
