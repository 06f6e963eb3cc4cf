import pytest

from openlore.base.text import encoding_of, to_text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Le café coûte 5 €", "cp1252"),
        ("It’s fine\r\n", "cp1252"),
        ("name;price\nCafé;5 €\n", "cp1252"),
        ("plain words\n" * 30_000 + "déjà vu\n", "cp1252"),
        ("# 設定\n", "cp932"),
        ("価格,名前\n100,りんご\n", "cp932"),
        ("数据库每天凌晨自动备份。", "gb18030"),
        ("hello world\n", "utf-16-le"),
        ("\ufeffhéllo", "utf-16-le"),
        ("\ufeffhéllo", "utf-16-be"),
        ("\ufeffhéllo", "utf-32-le"),
        ("\ufeffhéllo", "utf-8"),
        ("\x1b[0m é \ufffd", "utf-8"),
        ("", "utf-8"),
    ],
    ids=lambda value: ascii(value[-20:]),
)
def test_a_saved_file_reads_rightly_and_its_encoding_writes_it_back(text, encoding):
    data = text.encode(encoding)
    assert to_text(data) == text.removeprefix("\ufeff")
    assert encoding_of(data) == encoding


def test_one_damaged_byte_does_not_garble_a_utf8_file():
    assert to_text("日本語の文書".encode() + b"\xff") == "日本語の文書\ufffd"


def test_a_binary_file_has_no_encoding_but_a_stray_nul_does_not_make_one():
    assert encoding_of(bytes(range(256))) is None
    assert encoding_of(b"a\0b " + b"word " * 50) == "utf-8"
