"""A document as a Word file, with tables and styles that a reader can edit."""

import io
from pathlib import Path
from typing import Any

from pdpe_r.data.labels import printable
from pdpe_r.report.document import Block, Cautions, Document, Headline, Listing, Picture, Prose
from pdpe_r.report.tables import as_cells
from pdpe_r.results.style import figure_bytes
from pdpe_r.runtime.optional import require

# In inches: A4, and the most that a figure may take of it.
PAGE, MARGIN, TALLEST = (8.27, 11.69), 0.8, 8.8
# By style: the font and its size.
FONTS = {
    "Normal": ("Arial", 10),
    "Caption": ("Arial", 9),
    "Table Text": ("Arial", 8),
    "Note": ("Arial", 8),
    "Code": ("Courier New", 8),
}
PROSE_STYLES = {"plain": "Normal", "aside": "Note", "code": "Code"}
# A shorter table is kept on one page.
MOST_KEPT_ROWS = 14


def write_word(document: Document, path: Path) -> None:
    docx = require("docx", "files")
    file = _blank_file(docx)
    file.core_properties.title = printable(document.title)[:255]
    file.add_heading(printable(document.title), 0)
    file.add_paragraph(printable(document.subtitle))
    for title, blocks in document.sections.items():
        file.add_heading(title, 1)
        for block in blocks:
            _add(docx, file, block)
    file.save(str(path))


def _blank_file(docx: Any) -> Any:
    file, points, inches = docx.Document(), docx.shared.Pt, docx.shared.Inches
    file.core_properties.author = file.core_properties.comments = ""
    page = file.sections[0]
    page.page_width, page.page_height = map(inches, PAGE)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = inches(MARGIN)
    for name, (font, size) in FONTS.items():
        style = file.styles[name] if name in file.styles else file.styles.add_style(name, 1)
        style.font.name, style.font.size = font, points(size)
        style.font.color.rgb, style.font.bold = docx.shared.RGBColor(0, 0, 0), None
        before, after = {"Table Text": (1.5, 1.5), "Caption": (10, 4)}.get(name, (3, 4))
        style.paragraph_format.space_before = points(before)
        style.paragraph_format.space_after = points(after)
        style.paragraph_format.line_spacing = 1.15 if name == "Normal" else 1
    return file


def _add(docx: Any, file: Any, block: Block) -> None:
    match block:
        case Prose():
            file.add_paragraph(printable(block.text), PROSE_STYLES[block.style])
        case Headline():
            paragraph = file.add_paragraph(printable(f"{block.move}: "), "List Bullet")
            paragraph.add_run(printable(block.change)).bold = block.weight == "bold"
            paragraph.add_run(printable(block.rest))
        case Cautions():
            file.add_heading(block.heading, 3)
            for line in block.lines:
                file.add_paragraph(printable(line).replace("`", ""), "List Bullet")
        case Listing():
            _add_caption(file, block).paragraph_format.keep_with_next = True
            _add_table(docx, file, block)
            for note in block.notes or [""]:
                file.add_paragraph(printable(note), "Note")
        case Picture():
            width, height = block.figure.get_size_inches()
            scale = min(1, (PAGE[0] - 2 * MARGIN) / width, TALLEST / height)
            image = io.BytesIO(figure_bytes(block.figure, "png", dpi=300))
            file.add_picture(image, docx.shared.Inches(scale * width))
            layout = file.paragraphs[-1].paragraph_format
            layout.keep_with_next, layout.space_before = True, docx.shared.Pt(12)
            _add_caption(file, block)


def _add_caption(file: Any, block: Listing | Picture) -> Any:
    paragraph = file.add_paragraph(style="Caption")
    paragraph.add_run(f"{block.label}. ").bold = True
    paragraph.add_run(printable(block.caption))
    return paragraph


def _add_table(docx: Any, file: Any, listing: Listing) -> None:
    cells, inches = as_cells(listing.frame, listing.indented), docx.shared.Inches
    table = file.add_table(0, len(cells.header), "Light Shading")
    table.autofit = False
    # As journals print them: rules above and below, with no stripes and no bold first column.
    (look,) = table._tbl.xpath("w:tblPr/w:tblLook")
    for flag, value in {"val": "0620", "firstColumn": "0", "noHBand": "1"}.items():
        look.set(docx.oxml.ns.qn(f"w:{flag}"), value)
    margins = "".join(f'<w:{side} w:w="55" w:type="dxa"/>' for side in ("left", "right"))
    namespace = docx.oxml.ns.nsdecls("w")
    look.addprevious(docx.oxml.parse_xml(f"<w:tblCellMar {namespace}>{margins}</w:tblCellMar>"))
    for column, share in zip(table.columns, cells.widths(), strict=True):
        column.width = inches(share * (PAGE[0] - 2 * MARGIN))
    right, style = docx.enum.text.WD_ALIGN_PARAGRAPH.RIGHT, file.styles["Table Text"].style_id
    for number, texts in enumerate((cells.header, *cells.rows), -1):
        row = table.add_row()
        for flag in ("cantSplit", *["tblHeader"] * (number < 0)):
            row._tr.get_or_add_trPr().append(docx.oxml.OxmlElement(f"w:{flag}"))
        paragraphs = [cell.paragraphs[0] for cell in row.cells]
        for paragraph, text, numeric in zip(paragraphs, texts, cells.numeric, strict=True):
            # By its id, since python-docx searches every style for each name.
            paragraph._p.style = style
            if text:
                paragraph.add_run(text)
            paragraph.alignment = right if numeric else None
        if (span := cells.spans[number] if number >= 0 else 1) > 1:
            row.cells[0].merge(row.cells[span - 1])
        layout = paragraphs[0].paragraph_format
        layout.keep_with_next = len(cells.rows) <= MOST_KEPT_ROWS or span > 1
        layout.left_indent = inches(0.12) if number in listing.indented else None
