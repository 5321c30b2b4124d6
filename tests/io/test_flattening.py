import json

import numpy as np
import pytest

from striosome.io import archives
from striosome.io.flattening import flattened, rebuilt
from striosome.tasks import Experience


def test_nested_results_come_back_from_a_file_as_they_were(tmp_path):
    received = np.array([1, 2**63], np.uint64)
    experience = Experience(received, received > 1, np.eye(2)[::-1], np.eye(2), fault="none")
    item = {
        "agents": [experience],
        "names": np.array(["a", "bé"]),
        "rest": (np.zeros((0, 3)), None),
    }
    (tmp_path / "chunk").write_bytes(archives.pack(flattened(item)))
    assert repr(rebuilt(archives.unpack(tmp_path / "chunk"))) == repr(item)


def test_a_file_cannot_name_any_other_class():
    header = json.dumps({"class": ["subprocess", "Popen"], "fields": {"dict": {}}}).encode()
    with pytest.raises(ValueError, match="not one of Striosome's"):
        rebuilt({"header": np.frombuffer(header, np.uint8)})
