import json
import random
import struct
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZipFile

import pytest

from halluspan import HalluspanError, Rewrite, read_docx
from halluspan.files import archives
from halluspan.rewriting import package

TRANSITIONAL = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
OTHERS = (
    'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006" '
    'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math"'
)


def document(body, namespace=TRANSITIONAL):
    return f'<document xmlns="{namespace}" xmlns:w="{namespace}" {OTHERS}><body>{body}</body></document>'


def save(folder, xml, name="word/document.xml", target="word/document.xml", method=ZIP_DEFLATED):
    with ZipFile(folder / "a.docx", "w", method) as archive:
        archive.writestr(
            "_rels/.rels", f'<Relationships><R Type="x/officeDocument" Target="{target}"/></Relationships>'
        )
        archive.writestr(name, xml)
    return folder / "a.docx"


def r(text):
    return f'<r><t xml:space="preserve">{text}</t></r>'


def p(content, mark=""):
    return f"<p><pPr><tabs><tab/></tabs><rPr>{mark}</rPr></pPr>{content}</p>"


def row(*cells, change=""):
    return f"<tr><trPr>{change}</trPr>{''.join(f'<tc>{cell}</tc>' for cell in cells)}</tr>"


def fld(code, result):
    begin, separate, end = (
        f'<r><fldChar w:fldCharType="{edge}"/></r>' for edge in ("begin", "separate", "end")
    )
    return f"{begin}<r><instrText>IF</instrText></r>{code}{separate}{result}{end}"


A, B, C = r("a"), r("b"), r("c")
CASES = {
    "empty": ("", "", ""),
    "move": (p(f"<moveFrom>{A}</moveFrom>{B}<moveTo>{A}</moveTo>"), "ab", "ba"),
    "moved paragraph": (
        f"<moveFromRangeStart/>{p(f'<moveFrom>{A}</moveFrom>', '<moveFrom/>')}<moveFromRangeEnd/>{p(B)}"
        f"<moveToRangeStart/>{p(f'<moveTo>{A}<del>{B}</del></moveTo>', '<moveTo/>')}<moveToRangeEnd/>{p(C)}",
        "a\nb\nc",
        "b\na\nc",
    ),
    "link replaced, as fields": (p(f"{A}<del>{fld('', B)}</del><ins>{fld('', C)}</ins>"), "ab", "ac"),
    "link inserted, and its text edited": (
        p(f"<ins><hyperlink>{A}</hyperlink></ins><hyperlink><del>{B}</del><ins>{C}</ins></hyperlink>"),
        "b",
        "ac",
    ),
    "inserted, then deleted": (p(f"{A}<ins><del>{B}</del>{C}</ins>", "<ins/><del/>") + p(A), "aa", "aca"),
    "merged paragraphs": (p(A, "<del/>") + p(B), "a\nb", "ab"),
    "last paragraph inserted": (p(A) + p(f"<ins>{B}</ins>", "<ins/>"), "a", "a\nb"),
    "last mark deleted": (p(A, "<del/>"), "a", "a"),
    "formatting's history": (p(A, "<rPrChange><rPr><del/></rPr></rPrChange>") + p(B), "a\nb", "a\nb"),
    "no merging into a table": (
        p(A, "<del/>") + f"<tbl>{row(p(B, '<del/>'), p(C))}</tbl>",
        "a\nb\nc",
        "a\nb\nc",
    ),
    "rows": (f"<tbl>{row(p(A), change='<del/>')}{row(p(B), change='<ins/>')}</tbl>{p(C)}", "a\nc", "b\nc"),
    "table put in a paragraph": (
        p(A, "<ins/>") + f"<tbl>{row(p(B), change='<ins/>')}</tbl>{p(C)}",
        "ac",
        "a\nb\nc",
    ),
    "cell": (f"<tbl>{row(p(A), '<tcPr><cellIns/></tcPr>' + p(B))}</tbl>", "a", "a\nb"),
    "field in a field's code": (p(fld(fld("", A), f"{B}<ins>{fld('', C)}</ins>")), "b", "bc"),
    "field never closed": (p(f'<r><fldChar w:fldCharType="begin"/></r>{A}'), "a", "a"),
    "wrappers": (
        p(f"<hyperlink><del>{A}</del></hyperlink><smartTag><fldSimple>{B}</fldSimple></smartTag>")
        + f"<sdt><sdtPr/><sdtContent>{p(f'<customXml><ins>{C}</ins></customXml>')}</sdtContent></sdt>",
        "ab\n",
        "b\nc",
    ),
    "alternatives": (
        p(
            f"<mc:AlternateContent><mc:Choice>{A}</mc:Choice><mc:Fallback>{B}</mc:Fallback></mc:AlternateContent>"
        ),
        "b",
        "b",
    ),
    "characters": (
        p('<ins><r><tab/><br/><cr/><noBreakHyphen/><softHyphen/><sym w:char="03B1"/></r></ins>'),
        "",
        "\t\n\n\u2011\u00adα",
    ),
    "text box, ruby, formula": (
        p(
            f"<r><pict><txbxContent>{p(A)}</txbxContent></pict><ruby><rt>{A}</rt><rubyBase>{B}</rubyBase></ruby></r>"
            "<m:oMath><m:r><del><m:t>x<!-- -->y</m:t></del></m:r></m:oMath>"
        ),
        "bxy",
        "b",
    ),
}


def test_real_files_read_exactly(shared_data):
    folder = shared_data / "tracked-changes"
    expected = json.loads((folder / "expected.json").read_bytes())
    assert len(expected) == 33
    for name, texts in expected.items():
        found = read_docx(folder / name)
        assert (found.original, found.revised) == (
            "\n".join(texts["original"]),
            "\n".join(texts["revised"]),
        ), name


@pytest.mark.parametrize("namespace", [TRANSITIONAL, "http://purl.oclc.org/ooxml/wordprocessingml/main"])
@pytest.mark.parametrize("case", CASES)
def test_semantics(tmp_path, case, namespace):
    body, original, revised = CASES[case]
    found = read_docx(save(tmp_path, document(body, namespace)))
    assert (found.original, found.revised) == (original, revised)


def test_the_main_part_is_found_through_its_relationship(tmp_path):
    assert (
        read_docx(str(save(tmp_path, document(p(A)), "text/Main 2.xml", "/text/main%202.xml"))).original
        == "a"
    )


def test_random_changes_are_read_back(tmp_path):
    rng = random.Random(0)
    for _ in range(150):
        segments = [(rng.choice(["kept", "deleted", "inserted"]), rng.choice("ab 北\n")) for _ in range(12)]
        body = runs = ""
        for kind, text in segments:
            tag = {"kept": "smartTag", "deleted": "del", "inserted": "ins"}[kind]
            if text == "\n":
                body, runs = body + p(runs, f"<{tag}/>"), ""
            else:
                runs += f"<{tag}>{r(text)}</{tag}>"
        assert read_docx(save(tmp_path, document(body + p(runs)))) == Rewrite.from_segments(segments)


@pytest.mark.parametrize(
    ("xml", "options", "message"),
    [
        ("<document>", {}, "corrupt"),
        ("<workbook/>", {}, "not a Word document"),
        (document(""), {"target": "other.xml"}, "no part 'other.xml'"),
        (document(""), {"method": ZIP_BZIP2}, "unknown compression"),
        (document("<sdt>" * 500 + "</sdt>" * 500), {}, "corrupt"),
        (document("<altChunk/>"), {}, "embedded file"),
        (document(p('<r><sym w:char="zz"/></r>')), {}, "symbol"),
        ('<!DOCTYPE d [<!ENTITY e "x">]>' + document(p(r("&e;"))), {}, "document type"),
    ],
)
def test_bad_content_is_refused(tmp_path, xml, options, message):
    with pytest.raises(HalluspanError, match=f"a.docx: .*{message}"):
        read_docx(save(tmp_path, xml, **options))


@pytest.mark.parametrize(
    ("module", "limit", "value"),
    [
        (archives, "MAX_FILE_BYTES", 200),
        (archives, "MAX_PARTS", 1),
        (package, "MAX_XML_BYTES", 200),
        (package, "MAX_XML_TAGS", 200),
    ],
)
def test_oversized_files_are_refused(tmp_path, monkeypatch, module, limit, value):
    monkeypatch.setattr(module, limit, value)
    with pytest.raises(HalluspanError, match="too large"):
        read_docx(save(tmp_path, document(p(A) * 100)))


@pytest.mark.parametrize(("offset", "value", "message"), [(24, 100, "corrupt"), (8, 0x80001, "encrypted")])
def test_understated_size_and_zip_encryption(tmp_path, offset, value, message):
    path = save(tmp_path, document(p(A) * 100))
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, data.rindex(b"PK\1\2") + offset, value)
    path.write_bytes(data)
    with pytest.raises(HalluspanError, match=f"a.docx: {message}"):
        read_docx(path)


def test_a_password_protected_file_is_named_as_such(tmp_path):
    (tmp_path / "a.docx").write_bytes(bytes.fromhex("d0cf11e0a1b11ae1") + bytes(512))
    with pytest.raises(HalluspanError, match="without a password"):
        read_docx(tmp_path / "a.docx")


def test_damaged_files_are_read_or_get_one_line(tmp_path):
    rng = random.Random(2)
    bodies = [body for body, _, _ in CASES.values()]
    outcomes = set()
    for _ in range(400):
        tags = "".join(rng.sample(bodies, 2)).split("<")
        if rng.random() < 0.5:
            del tags[rng.randrange(len(tags))]
        path = save(tmp_path, document("<".join(tags)))
        data = bytearray(path.read_bytes())
        for _ in range(rng.randint(0, 3)):
            data[rng.randrange(len(data))] = rng.randrange(256)
        path.write_bytes(data[: rng.choice([None, None, None, rng.randrange(len(data))])])
        try:
            outcomes.add(type(read_docx(path)))
        except HalluspanError as error:
            assert str(error).startswith(f"{path}: ") and "\n" not in str(error)
            outcomes.add(HalluspanError)
    assert outcomes == {Rewrite, HalluspanError}
