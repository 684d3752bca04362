"""Small files of each kind, as their usual libraries write them."""

import io
import zipfile

import docx
import pptx
import xlsxwriter
import xlwt


def saved(save):
    save(file := io.BytesIO())
    return file.getvalue()


def pdf(*pages, trailer=""):
    """Each text is a page, in Latin-1."""
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    objects.append("<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>")
    for text in pages:
        drawn = "BT /F 11 Tf 14 TL 50 780 Td " + " ".join(f"({line}) Tj T*" for line in text.splitlines()) + " ET"
        page = "/Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Resources<</Font<</F 3 0 R>>>>"
        objects += [
            f"<<{page}/Contents {len(objects) + 2} 0 R>>",
            f"<</Length {len(drawn)}>>stream\n{drawn}\nendstream",
        ]
    body, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, each in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{each}\nendobj\n"
    ending = f"trailer<</Size {len(objects) + 1}/Root 1 0 R{trailer}>>\nstartxref\n{len(body)}\n%%EOF"
    return (body + table + ending).encode("latin-1")


def locked_pdf():
    keys = f"/O<{'ab' * 32}>/U<{'cd' * 32}>"
    return pdf("Secret", trailer=f"/ID[<01><01>]/Encrypt<</Filter/Standard/V 1/R 2/P -4{keys}>>")


def word(heading, *paragraphs, rows=()):
    document = docx.Document()
    document.add_heading(heading, 1)
    for text in paragraphs:
        document.add_paragraph(text)
    if rows:
        table = document.add_table(0, len(rows[0]))
        for row in rows:
            for cell, text in zip(table.add_row().cells, row, strict=True):
                cell.text = text
    return saved(document.save)


def slides(**texts_by_title):
    deck = pptx.Presentation()
    for title, text in texts_by_title.items():
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text, slide.placeholders[1].text = title, text
    return saved(deck.save)


def excel(**rows_by_sheet):
    with xlsxwriter.Workbook(file := io.BytesIO(), {"default_date_format": "dd/mm/yy", "in_memory": True}) as book:
        for name, rows in rows_by_sheet.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return file.getvalue()


def old_excel(**rows_by_sheet):
    book, as_date = xlwt.Workbook(), xlwt.easyxf(num_format_str="DD/MM/YY")
    for name, rows in rows_by_sheet.items():
        sheet = book.add_sheet(name)
        for number, row in enumerate(rows):
            for column, value in enumerate(row):
                sheet.write(number, column, value, *[as_date] * hasattr(value, "year"))
    return saved(book.save)


def zipped(parts, into=b""):
    """`into` is a zip file, whose other parts are kept."""
    kept = (
        {name: old.read(name) for old in [zipfile.ZipFile(io.BytesIO(into))] for name in old.namelist()} if into else {}
    )
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in (kept | parts).items():
            archive.writestr(name, content)
    return file.getvalue()
