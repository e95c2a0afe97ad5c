import pytest

from halluspan import HalluspanError
from halluspan.files.documents import read_document

PAGE = """<?xml version="1.0" encoding="utf-8"?><html><head><title>T</title></head><body><nav>Menu</nav>
<h1>Zoë</h1><script>var year = 1066</script><p>Born in
<b>19</b>90<!-- 1991 --> &amp; raised.</p><table><tr><th>Height</th><td>2 m</td></tr></table></body></html>"""


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.HTML", PAGE, "Zoë\nBorn in 1990 & raised.\nHeight 2 m"),
        ("a.html", "", ""),
        (
            "a.md",
            "# Zoë\n\nBorn in\n**1990**, [here](http://x/1066).\n\n| a | b |\n|-|-|\n| 1 | 2 |",
            "Zoë\nBorn in 1990, here.\na b\n1 2",
        ),
        ("a.txt", "a <b> *c*\n", "a <b> *c*\n"),
    ],
)
def test_documents_become_the_text_that_a_reader_sees(tmp_path, name, content, expected):
    (tmp_path / name).write_text(content, encoding="utf-8-sig")
    assert read_document(tmp_path / name) == expected


@pytest.mark.parametrize("content", [b"%PDF-1.7 text", b"PK\x03\x04\x14\x00\x00", b"Zo\xeb went"])
def test_other_files_are_refused(tmp_path, content):
    (tmp_path / "a.txt").write_bytes(content)
    with pytest.raises(HalluspanError, match="not UTF-8 text"):
        read_document(tmp_path / "a.txt")
