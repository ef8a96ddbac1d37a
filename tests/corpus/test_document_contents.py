"""Whatever part of a document holds text is read, or the document is refused."""

import io
import zipfile
from email.message import EmailMessage

import pytest

import synthsieve

docx = pytest.importorskip("docx")
openpyxl = pytest.importorskip("openpyxl")
pypdf = pytest.importorskip("pypdf")

SECRET = "The ledger for the harbour trust shows forty-one payments to a firm that was dissolved in the spring."
OFFICE = "application/vnd.openxmlformats-officedocument"
DRAWING = 'xmlns="http://schemas.openxmlformats.org/drawingml/2006/main"'
RUNS = f"<p><r><t>{SECRET[:22]}</t></r><r><t>{SECRET[22:]}</t></r></p>"
HTML = f"<html><style>p {{}}</style><p>{SECRET[:22]}<b>{SECRET[22:]}</b></p></html>"
OLE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + SECRET.encode("utf-16-le")


def saved(save):
    save(stream := io.BytesIO())
    return stream.getvalue()


def word(text="A cover page"):
    document = docx.Document()
    document.add_paragraph(text)
    return saved(document.save)


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in (["item", "amount"], ["pens", 3], *rows):
        book.active.append(row)
    return saved(book.save)


def repacked(package, replacements=(), added=()):
    """`added` has the name, media type and content of each new part."""
    declared = "".join(f'<Override PartName="/{name}" ContentType="{kind}"/>' for name, kind, _ in added)
    with zipfile.ZipFile(io.BytesIO(package)) as source, zipfile.ZipFile(stream := io.BytesIO(), "w") as target:
        for name in source.namelist():
            content = source.read(name)
            for old, new in (*replacements, ("</Types>", f"{declared}</Types>")):
                content = content.replace(old.encode(), new.encode())
            target.writestr(name, content)
        for name, _, content in added:
            target.writestr(name, content)
    return stream.getvalue()


def web_archive():
    message = EmailMessage()
    message.set_content(HTML, subtype="html", charset="windows-1252", cte="quoted-printable")
    message.add_related(b"\x89PNG", "image", "png")
    return message.as_bytes()


def pdf_object(value):
    generic = pypdf.generic
    if isinstance(value, dict):
        return generic.DictionaryObject({pdf_object(f"/{key}"): pdf_object(item) for key, item in value.items()})
    if isinstance(value, list):
        return generic.ArrayObject(map(pdf_object, value))
    if isinstance(value, bytes):
        (stream := generic.StreamObject()).set_data(value)
        return stream
    if isinstance(value, int):
        return generic.NumberObject(value)
    return generic.NameObject(value) if value.startswith("/") else generic.TextStringObject(value)


def pdf(font=None, codes=b"", notes=(), **catalog):
    """A page with a readable line, and then `codes` in `font`."""
    writer, plain = pypdf.PdfWriter(), {"Subtype": "/Type1", "BaseFont": "/Helvetica"}
    page = writer.add_blank_page(200, 200)
    page.update(pdf_object({"Resources": {"Font": {"A": plain, "B": font or plain}}, "Annots": list(notes)}))
    page.replace_contents(pdf_object(f"BT /A 9 Tf (A cover page) Tj /B 9 Tf <{codes.hex()}> Tj ET".encode()))
    writer.root_object.update(pdf_object(catalog))
    return writer


def pdf_with(name, content):
    (writer := pdf()).add_attachment(name, content)
    return saved(writer.write)


@pytest.fixture
def text_of(read, write):
    def text_of(name, content):
        result = read(write(name, content), reference=True)
        assert not result.unreadable
        return "\n".join(result.texts)

    return text_of


@pytest.fixture
def refusal(write, tmp_path):
    def refusal(name, content):
        with pytest.raises(synthsieve.SieveError, match=name) as caught:
            synthsieve.build_index(write(name, content), tmp_path / "index", checks="verbatim")
        assert "ledger" not in str(caught.value)
        return str(caught.value)

    return refusal


@pytest.mark.parametrize(("name", "make"), [("a.docx", word), ("a.xlsx", lambda text: workbook([text, 4]))])
def test_strict_open_xml_reads_as_the_usual_kind(text_of, name, make):
    spaces = ("spreadsheetml/2006/main", "wordprocessingml/2006/main", "officeDocument/2006/relationships")
    strict = [
        (f"http://schemas.openxmlformats.org/{space}", f"http://purl.oclc.org/ooxml/{space.replace('/2006', '')}")
        for space in spaces
    ]
    assert SECRET in text_of(name, repacked(make(SECRET), strict)) == text_of(name, make(SECRET))


PARTS = {
    "smart art": (
        "diagrams/data1.xml",
        f"{OFFICE}.drawingml.diagramData+xml",
        f"<model {DRAWING}><t>{RUNS}</t></model>",
    ),
    "text box": ("drawings/drawing1.xml", f"{OFFICE}.drawing+xml", f"<wsDr {DRAWING}><txBody>{RUNS}</txBody></wsDr>"),
    "old text box": ("drawings/a.vml", f"{OFFICE}.vmlDrawing", f"<xml><v:textbox><br>{SECRET}</v:textbox></xml>"),
    "chart": ("charts/chart1.xml", f"{OFFICE}.drawingml.chart+xml", f"<chart {DRAWING}><v>{SECRET}</v></chart>"),
    "alternative text": (
        "drawings/b.xml",
        f"{OFFICE}.drawing+xml",
        f'<wsDr {DRAWING}><cNvPr descr="{SECRET}"/></wsDr>',
    ),
    "pivot cache": ("pivot/a.xml", f"{OFFICE}.pivotCacheRecords+xml", f'<r {DRAWING}><s v="{SECRET}"/></r>'),
    "custom XML": ("customXml/item9.xml", "application/xml", f"<notes><note>{SECRET}</note></notes>"),
    "inserted HTML": ("afchunk.dat", "text/html", HTML),
    "inserted text": ("afchunk.txt", "text/plain", SECRET.encode("utf-16")),
    "inserted web archive": ("afchunk.mht", "message/rfc822", web_archive()),
    "inserted document": ("afchunk.dat", f"{OFFICE}.wordprocessingml.document.main+xml", word(SECRET)),
    "embedded workbook": ("embeddings/a.xlsx", f"{OFFICE}.spreadsheetml.sheet", workbook([SECRET, 4])),
}


@pytest.mark.parametrize("part", PARTS)
def test_every_part_with_text_is_read(text_of, part):
    assert SECRET in text_of("a.docx", repacked(word(), added=[PARTS[part]]))
    if part != "inserted document":  # which only Word has
        assert SECRET in text_of("a.xlsx", repacked(workbook(), added=[PARTS[part]]))


@pytest.mark.parametrize(
    "part",
    [
        ("embeddings/oleObject1.bin", f"{OFFICE}.oleObject", OLE),
        ("afchunk.rtf", "application/rtf", rf"{{\rtf1 {SECRET}}}"),
        ("afchunk.htm", "text/html", f"{SECRET} é".encode("latin-1")),
    ],
)
def test_a_part_that_cannot_be_read_is_an_error(refusal, part):
    assert "embedded or attached" in refusal("a.docx", repacked(word(), added=[part]))
    assert "embedded or attached" in refusal("a.xlsx", repacked(workbook(), added=[part]))


def test_a_description_does_not_make_up_for_a_scanned_page(refusal):
    assert "OCR" in refusal("a.docx", repacked(word(""), added=[PARTS["alternative text"]]))


def test_a_formula_with_no_stored_value_is_read_or_refused(text_of, refusal):
    for formula in (f'="{SECRET}"', f'=IF(B2>1,"{SECRET}","")', f"=== {SECRET}"):
        assert SECRET in text_of("a.xlsx", workbook([formula]))
    for formula in ("=A2&A3", '=CONCATENATE(A2," ",A3)', "=[1]Sheet1!A1"):
        assert "no stored value" in refusal("a.xlsx", workbook([formula]))
    placeholder = [("<v></v>", "<v>0</v>"), ("<v/>", "<v>0</v>"), ("<v />", "<v>0</v>")]
    assert "no stored value" in refusal("a.xlsx", repacked(workbook(["=A2&A3"]), placeholder))


def test_an_ordinary_workbook_gains_only_its_charts_title(read, write):
    from openpyxl.chart import BarChart, Reference

    book = openpyxl.load_workbook(io.BytesIO(workbook(["total", "=SUM(B2:B2)"])))
    (chart := BarChart()).add_data(Reference(book.active, 2, 1, 2, 2), titles_from_data=True)
    chart.title = "Stock"
    book.active.add_chart(chart)
    media = [("media/a.png", "image/png", b"\x89PNG"), ("printer.bin", f"{OFFICE}.printerSettings", b"\0\1")]
    result = read(write("a.xlsx", repacked(saved(book.save), added=media)), reference=True)
    assert (result.texts, result.unreadable) == (["pens", "3", "total", "Stock"], [])


def test_a_copy_of_a_text_box_is_rejected(write):
    reference = write("a.xlsx", repacked(workbook(), added=[PARTS["text box"]]))
    result = synthsieve.scan([SECRET, "Three pens are in stock."], reference=reference, checks="verbatim")
    assert (result.verdict, result.findings["row"].to_list()) == ("reject", [0])


def test_what_is_attached_to_a_pdf_is_read(text_of):
    inner = saved(pdf(codes=SECRET.encode()).write)
    for name, content in (("a.txt", SECRET.encode()), ("a.docx", word(SECRET)), ("a.pdf", inner)):
        assert SECRET in text_of("a.pdf", pdf_with(name, content))
    file = {"F": "a.txt", "EF": {"F": SECRET.encode()}}
    form = {"Fields": [], "XFA": ["datasets", f"<data><note>{SECRET}</note></data>".encode()]}
    for writer in (pdf(notes=[{"Subtype": "/FileAttachment", "FS": file}]), pdf(AF=[file]), pdf(AcroForm=form)):
        assert SECRET in text_of("a.pdf", saved(writer.write))
    assert text_of("a.pdf", pdf_with("a.png", b"\x89PNG")) == "A cover page"


def test_an_attachment_that_cannot_be_read_is_an_error(refusal):
    assert "attached .doc file" in refusal("a.pdf", pdf_with("ledger.doc", OLE))


LETTERS = list(dict.fromkeys(SECRET))
COMPOSITE = {"Subtype": "/Type0", "Encoding": "/Identity-H", "DescendantFonts": [{"Subtype": "/CIDFontType2"}]}
UNMAPPED = {
    "composite": (COMPOSITE, "".join(chr(ord(letter) + 100) for letter in SECRET).encode("utf-16-be")),
    "numbered names": (
        {"Subtype": "/Type1", "Encoding": {"Differences": [32, *(f"/g{code}" for code in range(32, 128))]}},
        SECRET.encode(),
    ),
    "renumbered": ({"Subtype": "/TrueType"}, bytes(1 + LETTERS.index(letter) for letter in SECRET)),
    "subset": (
        {"Subtype": "/TrueType", "FontDescriptor": {"Flags": 4, "FontFile2": b"\0"}},
        bytes(33 + LETTERS.index(letter) for letter in SECRET),
    ),
}


@pytest.mark.parametrize("font", UNMAPPED)
def test_a_font_with_no_unicode_map_is_an_error(refusal, font):
    assert "no Unicode map on page 1" in refusal("a.pdf", saved(pdf(*UNMAPPED[font]).write))


def test_mapped_fonts_and_unmapped_bullets_are_no_error(text_of):
    unicode_map = b"1 beginbfrange\n<0084> <00e2> <0020>\nendbfrange"
    writer = pdf(COMPOSITE | {"ToUnicode": unicode_map}, UNMAPPED["composite"][1])
    assert SECRET in text_of("a.pdf", saved(writer.write))
    assert "A cover page" in text_of("a.pdf", saved(pdf(COMPOSITE, b"\0\x78" * 30).write))


@pytest.mark.parametrize("algorithm", ["AES-128", "AES-256"])
def test_an_aes_pdf_is_read_or_the_missing_package_is_named(text_of, refusal, monkeypatch, algorithm):
    from pypdf._crypt_providers import _fallback

    pytest.importorskip("cryptography")
    (writer := pdf()).encrypt("", "owner", algorithm=algorithm)
    stored = saved(writer.write)
    assert text_of("a.pdf", stored) == "A cover page"
    for name in ("CryptAES", "aes_cbc_encrypt", "aes_cbc_decrypt"):  # as pypdf is without it
        monkeypatch.setattr(f"pypdf._encryption.{name}", getattr(_fallback, name))
    assert "pypdf[crypto]" in refusal("a.pdf", stored)
