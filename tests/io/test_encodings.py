import pytest

from fluxml.errors import InputError
from tests.io.reading import daily, noted, read


@pytest.mark.parametrize(
    ("encoding", "column", "note"),
    [
        ("utf-8", "θ", None),
        ("utf-8-sig", "Höhe", None),
        ("utf-16", "水位", None),
        ("gbk", "流量", "Chinese (GBK)"),
        ("cp1252", "Débit à l'été", "Western (Latin-1)"),
    ],
)
def test_a_name_is_read_in_its_files_encoding_and_a_guess_is_noted(encoding, column, note):
    table = read(daily(column, "1", "2").encode(encoding))
    assert list(table.values(column)) == [1, 2]
    assert noted(table, f"Text was read as {note}") if note else not noted(table, "Text was read as")


def test_bytes_that_are_valid_in_utf_8_and_in_gbk_are_utf_8_unless_gbk_is_named():
    content = daily("水位", "1", "2").encode("gbk")
    assert list(read(content).values("水位".encode("gbk").decode())) == [1, 2]
    assert list(read(content, encoding="gbk").values("水位")) == [1, 2]


def test_another_encoding_is_read_when_it_is_named():
    table = read(daily("Уровень", "1", "2").encode("cp1251"), encoding="cp1251")
    assert list(table.values("Уровень")) == [1, 2]


def test_what_no_encoding_fits_is_refused_with_the_key():
    with pytest.raises(InputError, match=r"a\.csv is not text in UTF-8.*data\.encoding"):
        read(b"date,x\x81\n2020-01-01,1\n")
