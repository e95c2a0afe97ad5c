import json
import shutil
import subprocess
from zipfile import ZipFile

import pytest

from halluspan.cli import main
from halluspan.rewriting.corpus import read_corpus

ANSWERS = [
    "Born in 1990 in Oslo.",
    "\n  a\tb\r\n\r\nc\x00\x0b\x1b\ud800\uffff\u2028 <del> & \u00a0\u00ad\u2011\u200d😀 wrong  \r",
    "ولد في القاهرة (Cairo) عام ١٩٩٠.",
    "他生于北京。\n他是导演。",
    "Nothing to change.",
    "The tower is red.",
]

MACRO = """
Function Found(document, wanted)
    search = document.createSearchDescriptor()
    search.SearchString = wanted
    Found = document.findFirst(search)
End Function

Sub Change(document, wanted, replacement)
    Found(document, wanted).setString(replacement)
End Sub

Sub Main
    Dim options(0) As New com.sun.star.beans.PropertyValue
    options(0).Name = "Hidden" : options(0).Value = True
    document = StarDesktop.loadComponentFromURL("{source}", "_blank", 0, options())
    Change(document, "1990", "1985")
    Change(document, " wrong  ", " right")
    Change(document, "القاهرة", "دمشق")
    Change(document, "北", "南")
    document.Text.insertControlCharacter(Found(document, "Oslo.").getEnd(), 0, False)
    document.Text.insertString(document.Text.getEnd(), " Signed, Test Author", False)
    document.setPropertyValue("RedlineProtectionKey", Array())
    document.RecordChanges = False
    Change(document, "is red", "is grey")
    options(0).Name = "FilterName" : options(0).Value = "MS Word 2007 XML"
    document.storeToURL("{target}", options())
    document.close(True)
    StarDesktop.terminate()
End Sub
"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    rows = [
        {"id": f"q{n}", "question": f"Why {n}?\x01", "answer": answer} for n, answer in enumerate(ANSWERS)
    ]
    (folder / "answers.json").write_text(json.dumps(rows))
    assert main(["study", "prepare", str(folder / "answers.json"), "--out", str(folder / "sent")]) == 0
    return folder / "sent"


def sent(study, uid):
    return next(study.glob(f"participant-{uid}-*.docx"))


def edit(source, target, *replacements):
    with ZipFile(source) as old, ZipFile(target, "w") as new:
        xml = old.read("word/document.xml").decode()
        for before, after in replacements:
            assert before in xml
            xml = xml.replace(before, after)
        new.writestr("word/document.xml", xml)
        new.writestr("_rels/.rels", old.read("_rels/.rels"))


def year(new):
    change = '<w:{0} w:author="Test Author"><w:r><w:{1}>{2}</w:{1}></w:r></w:{0}>'
    changes = change.format("del", "delText", "90") + change.format("ins", "t", new)
    return "in 1990", f'in 19</w:t></w:r>{changes}<w:r><w:t xml:space="preserve">'


def collect(study, folder, *options):
    return main(
        ["study", "import", str(folder), "--study", str(study), "--out", str(folder / "out.json"), *options]
    )


def first_answers(folder):
    return {
        entry.uid: entry.rewrite.revised for entry in read_corpus(folder / "out.json")[0] if entry.qid == "q0"
    }


def test_renamed_files_give_exact_edits_on_the_exact_answers(study, tmp_path, capsys):
    edit(sent(study, 3), tmp_path / "Test Author (final).DOCX", year("85"))
    (tmp_path / "~$lock.docx").write_text("")
    assert collect(study, tmp_path) == 0
    entries, _ = read_corpus(tmp_path / "out.json")
    assert [(e.qid, e.uid, e.rewrite.original) for e in entries] == [
        (f"q{n}", 3, a) for n, a in enumerate(ANSWERS)
    ]
    assert entries[0].rewrite.original_with_deletions == "Born in 19<del>90</del> in Oslo."
    assert [entry.rewrite.revised for entry in entries[1:]] == ANSWERS[1:]
    assert "Author" not in (tmp_path / "out.json").read_text(encoding="utf-8")
    assert capsys.readouterr().out.endswith("Still missing: participant 1, 2, 4.\n")


def test_bad_files_get_one_line_each_and_the_rest_import(study, tmp_path, capsys):
    edit(sent(study, 1), tmp_path / "good.docx", year("85"))
    edit(sent(study, 1), tmp_path / "good again.docx", year("85"))
    edit(sent(study, 2), tmp_path / "version 1.docx", year("85"))
    edit(sent(study, 2), tmp_path / "version 2.docx", year("86"))
    edit(sent(study, 3), tmp_path / "unedited.docx")
    edit(sent(study, 4), tmp_path / "stranger.docx", (sent(study, 4).stem[-10:], ""))
    (tmp_path / "cut short.docx").write_bytes(sent(study, 4).read_bytes()[:999])
    assert collect(study, tmp_path) == 1
    assert first_answers(tmp_path) == {1: "Born in 1985 in Oslo."}
    lines = capsys.readouterr().err.splitlines()
    causes = [
        "spare copy",
        "corrupt",
        "no code of this study",
        "different versions",
        "--keep-unedited",
        "4 in all",
    ]
    assert all(cause in line for cause, line in zip(causes, lines, strict=True))


def test_a_file_without_codes_is_known_by_its_name(study, tmp_path, capsys):
    source = sent(study, 2)
    edit(source, tmp_path / source.name, (source.stem[-10:], ""), ("Oslo", "Bergen"), year("85"))
    assert collect(study, tmp_path) == 0
    assert first_answers(tmp_path) == {2: "Born in 1985 in Bergen."}
    assert "tracking off were found by comparison, in answer 1\n" in capsys.readouterr().err


def test_an_earlier_corpus_may_grow_but_not_lose_entries(study, tmp_path):
    edit(sent(study, 1), tmp_path / "a.docx", year("85"))
    assert collect(study, tmp_path) == 0
    edit(sent(study, 2), tmp_path / "b.docx")
    assert collect(study, tmp_path, "--keep-unedited") == 0
    (tmp_path / "b.docx").unlink()
    assert collect(study, tmp_path) == 1
    assert list(first_answers(tmp_path)) == [1, 2]
    assert collect(study, tmp_path, "--overwrite") == 0
    assert list(first_answers(tmp_path)) == [1]


def run_macro(profile, code):
    """Run Basic code in a LibreOffice profile of its own, which needs no Python bindings."""
    library = 'xmlns:library="http://openoffice.org/2000/library"'
    files = {
        "registrymodifications.xcu": '<oor:items xmlns:oor="http://openoffice.org/2001/registry">'
        '<item oor:path="/org.openoffice.Setup/Office">'
        '<prop oor:name="ooSetupInstCompleted"><value>true</value></prop>'
        "</item></oor:items>",
        "basic/script.xlc": f"<library:libraries {library}>"
        '<library:library library:name="Standard"/></library:libraries>',
        "basic/Standard/script.xlb": f'<library:library {library} library:name="Standard">'
        '<library:element library:name="Edit"/></library:library>',
        "basic/Standard/Edit.xba": '<script:module xmlns:script="http://openoffice.org/2000/script" '
        f'script:name="Edit" script:language="StarBasic">{code}</script:module>',
    }
    (profile / "user/basic/Standard").mkdir(parents=True)
    for name, text in files.items():
        (profile / "user" / name).write_text(text, encoding="utf-8")
    command = [
        "soffice",
        "--headless",
        f"-env:UserInstallation={profile.as_uri()}",
        "macro:///Standard.Edit.Main",
    ]
    subprocess.run(command, check=True, timeout=120)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice (soffice) is not installed")
def test_edits_made_in_libreoffice_come_back(study, tmp_path, capsys):
    back = tmp_path / "back"
    back.mkdir()
    source = shutil.copy(sent(study, 1), tmp_path / "open.docx")
    run_macro(
        tmp_path / "profile", MACRO.format(source=source.as_uri(), target=(back / "done.docx").as_uri())
    )
    assert collect(study, back) == 0
    entries, _ = read_corpus(back / "out.json")
    assert [entry.rewrite.original for entry in entries] == ANSWERS
    assert [[text for kind, text in entry.rewrite.segments() if kind != "kept"] for entry in entries] == [
        ["1990", "1985", "\n"],
        [" wrong  ", " right"],
        ["القاهرة", "دمشق"],
        ["北", "南"],
        [],
        ["red", "grey"],
    ]
    notes = capsys.readouterr().err
    assert "by comparison, in answer 6\n" in notes
    assert "outside the answers is left out, near answer 6\n" in notes
