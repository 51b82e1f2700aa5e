import cv2

from bench.records.provenance import provenance


def test_opencvs_version_is_that_of_the_loaded_module(monkeypatch):
    monkeypatch.setattr(cv2, "__version__", "4.0.1")
    versions = provenance.__wrapped__().versions
    assert {name: version for name, version in versions.items() if "opencv" in name} == {"opencv": "4.0.1"}
