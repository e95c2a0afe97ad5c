import pytest

from halluspan import HalluspanError
from halluspan.files import documents
from halluspan.files.documents import read_document

PAGE = """<?xml version="1.0" encoding="utf-8"?><html><head><title>T</title></head><body><nav>Menu</nav>
<h1>Zoë</h1><script>var year = 1066</script><p>Born in
<b>19</b>90<!-- 1991 --> &amp; raised.</p><table><tr><th>Height</th><td>2 m</td></tr></table></body></html>"""


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.HTML", PAGE, "Zoë\nBorn in 1990 & raised.\nHeight 2 m"),
        ("a.html", "", ""),
        ("a.html", "<main hidden>Old</main><main>A<p hidden>x</p>B</main>Footer", "AB"),
        ("a.html", "<font>a " * 300 + "End", "a " * 300 + "End"),
        ("a.txt", "One\r\nTwo\rThree", "One\nTwo\nThree"),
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


@pytest.mark.parametrize(
    "content", [b"%PDF-1.7 text", b"PK\x03\x04\x14\x00\x00", b"Zo\xeb went", b"{\\rtf1 a}"]
)
def test_other_files_are_refused(tmp_path, content):
    (tmp_path / "a.txt").write_bytes(content)
    with pytest.raises(HalluspanError, match="not UTF-8 text"):
        read_document(tmp_path / "a.txt")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "a" * 20_001, "20,000 bytes"),
        ("a.md", "a" * 5_001, "5,000 bytes"),
        ("a.md", "*a* " * 1_001, "2,000 signs"),
        ("a.html", "<br>" * 2_001, "2,000 signs"),
    ],
    ids=range(4),
)
def test_documents_past_a_limit_are_refused(tmp_path, monkeypatch, name, content, message):
    for limit, value in {"MAX_BYTES": 20_000, "MAX_MARKDOWN_BYTES": 5_000, "MAX_SIGNS": 2_000}.items():
        monkeypatch.setattr(documents, limit, value)
    (tmp_path / name).write_text(content)
    with pytest.raises(HalluspanError, match=f"{name}: too large: the limit is {message}"):
        read_document(tmp_path / name)


def test_a_page_is_never_cut_short_in_silence(tmp_path):
    (tmp_path / "a.html").write_text("<div>" * 3000 + "End")
    with pytest.raises(HalluspanError, match="nested too deeply"):
        read_document(tmp_path / "a.html")
