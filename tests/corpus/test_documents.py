import pytest

docx = pytest.importorskip("docx")
openpyxl = pytest.importorskip("openpyxl")
pypdf = pytest.importorskip("pypdf")


def test_word(read, tmp_path):
    document = docx.Document()
    paragraph = document.add_paragraph("One sen")
    document.add_comment(paragraph.add_run("tence."), "A comment")
    document.add_table(1, 1).cell(0, 0).text = "A cell"
    document.sections[0].header.paragraphs[0].text = "A header"
    document.save(tmp_path / "a.docx")
    result = read(tmp_path, reference=True)
    assert result.records == [(0, 0, "a.docx")]
    assert result.texts == ["One sentence.\nA cell\nA comment\nA header"]


def test_workbook(read, tmp_path):
    book = openpyxl.Workbook()
    for row in (["Customers"], [], ["ID", "Name", "Account"], ["a", "Ann", 12345678901]):
        book.active.append(row)
    hidden = book.create_sheet()
    hidden.sheet_state = "hidden"
    for row in (["notes"], ["A note", "beside it"]):
        hidden.append(row)
    book.save(tmp_path / "a.xlsx")
    result = read(tmp_path, reference=True)
    assert result.records == [(0, 0, "a"), (0, 1, None)]
    assert result.texts == ["Ann", "12345678901", "Customers", "A note", "beside it"]


def test_a_workbook_with_comments_and_no_header(read, tmp_path):
    book = openpyxl.Workbook()
    for row in (["A first row that reads like a sentence"], ["More"]):
        book.active.append(row)
    book.active["A2"].comment = openpyxl.comments.Comment("A remark", "")
    book.save(tmp_path / "a.xlsx")
    assert read(tmp_path, reference=True).fields == [
        (0, "column 1", "A first row that reads like a sentence"),
        (1, "column 1", "More"),
        (2, "comment", "A remark"),
    ]


def test_a_word_document_with_no_text_is_reported(read, tmp_path):
    docx.Document().save(tmp_path / "a.docx")
    assert "no text" in read(tmp_path, reference=True).unreadable[0].message


def test_pdf_annotations_are_read_and_scanned_pages_are_named(read, tmp_path):
    from pypdf.annotations import FreeText

    writer = pypdf.PdfWriter(clone_from=pdf(tmp_path / "a.pdf", "Page one", ""))
    writer.add_annotation(0, FreeText(text="A note", rect=(0, 0, 9, 9)))
    writer.write(tmp_path / "a.pdf")
    assert read(tmp_path, reference=True).texts == ["Page one\n\nA note"]
    picture = pypdf.generic.StreamObject()
    picture.set_data(b"q BI /W 1 /H 1 /BPC 8 /CS /G ID \x80 EI Q")
    writer.pages[1].replace_contents(picture)
    writer.write(tmp_path / "a.pdf")
    assert "no text on page 2;" in read(tmp_path, reference=True).unreadable[0].message


def pdf(path, *texts, password=None):
    from pypdf.generic import DictionaryObject, NameObject, StreamObject

    def dictionary(**members):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in members.items()})

    writer = pypdf.PdfWriter()
    for text in texts:
        page, content = writer.add_blank_page(200, 200), StreamObject()
        font = dictionary(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
        page[NameObject("/Resources")] = dictionary(Font=dictionary(F=font))
        content.set_data(f"BT /F 9 Tf ({text}) Tj ET".encode())
        page.replace_contents(content)
    if password:
        writer.encrypt(password)
    writer.write(path)
    return path


def test_pdf(read, tmp_path):
    assert read(pdf(tmp_path / "a.pdf", "Page one", "Page two"), reference=True).texts == ["Page one\nPage two"]
    assert "OCR" in read(pdf(tmp_path / "a.pdf", ""), reference=True).unreadable[0].message
    assert "password" in read(pdf(tmp_path / "a.pdf", "x", password="p"), reference=True).unreadable[0].message


@pytest.mark.parametrize("name", ["a.docx", "a.xlsx", "a.pdf"])
def test_a_damaged_document_is_reported(read, write, name):
    (entry,) = read(write(name, "secret"), reference=True).unreadable
    assert name in entry.message
    assert "secret" not in entry.message
