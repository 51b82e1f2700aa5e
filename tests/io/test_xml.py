"""The XML limits, for files and for the members of a workbook."""

import zipfile

import pytest

from bench.core.errors import BenchError
from bench.io import limits
from bench.io.xml import XmlReader, check_xml_members

FAULTS = {
    "nested past the limit": "<a>" * 40 + "</a>" * 40,
    "Remove the DOCTYPE": '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>',
    "a tag is past the limit": f'<a b="{"c" * 2**22}"/>',
    "cut short": "<a><b>",
    "is empty": "",
}


def workbook(path, sheet):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/media/picture.png", b"\x89PNG")
        archive.writestr("xl/sheet1.xml", sheet)
    return path


@pytest.mark.parametrize("message", FAULTS)
def test_limits_hold_for_files_and_members(tmp_path, message):
    (tmp_path / "a.eaf").write_text(FAULTS[message])
    with pytest.raises(BenchError, match=rf"a\.eaf.*{message}"):
        XmlReader("a.eaf").read(tmp_path / "a.eaf")
    with pytest.raises(BenchError, match=rf"a\.xlsx \(xl/sheet1\.xml\).*{message}"):
        check_xml_members(workbook(tmp_path / "a.xlsx", FAULTS[message]))


def test_a_workbook_is_measured_unpacked(tmp_path, monkeypatch):
    path = workbook(tmp_path / "a.xlsx", f"<a>{' ' * 5000}</a>")
    check_xml_members(path)
    monkeypatch.setattr(limits, "MAX_XML_BYTES", 4000)
    with pytest.raises(BenchError, match="unpacks to"):
        check_xml_members(path)


def test_a_workbook_that_is_no_zip_file_is_refused(tmp_path):
    (tmp_path / "a.xlsx").write_text("start,end,label")
    with pytest.raises(BenchError, match="not what its suffix says"):
        check_xml_members(tmp_path / "a.xlsx")
