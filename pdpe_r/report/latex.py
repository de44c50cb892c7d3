"""A document as LaTeX: report.tex compiles alone, and tables.tex goes into a manuscript."""

from pathlib import Path

from pdpe_r.report.document import Block, Cautions, Document, Headline, Listing, Picture, Prose
from pdpe_r.report.tables import latex_text, to_latex

PREAMBLE = r"""\documentclass[a4paper]{article}
\usepackage[margin=20mm]{geometry}
\usepackage{array, booktabs, graphicx, longtable}
\setcounter{secnumdepth}{0}
\setlength{\parindent}{0pt}
\setlength{\parskip}{5pt}
\setlength{\emergencystretch}{3em}
\raggedbottom
\begin{document}"""
PROSE_STYLES = {"plain": "", "aside": r"\footnotesize ", "code": r"\raggedright\small\ttfamily "}


def write_latex(document: Document, folder: Path) -> None:
    parts = [PREAMBLE, rf"{{\raggedright\LARGE\bfseries {latex_text(document.title)}\par}}"]
    parts.append(latex_text(document.subtitle))
    for title, blocks in document.sections.items():
        parts += [rf"\section{{{title}}}", *map(_set, blocks)]
    parts.append("\\end{document}\n")
    (folder / "report.tex").write_text("\n\n".join(parts), encoding="utf-8")
    tables = "\n".join(map(_set, document.blocks(Listing)))
    (folder / "tables.tex").write_text(tables, encoding="utf-8")


def _set(block: Block) -> str:
    match block:
        case Prose():
            return rf"{{{PROSE_STYLES[block.style]}{latex_text(block.text)}\par}}"
        case Headline():
            change = (
                rf"\text{'bf' if block.weight == 'bold' else 'md'}{{{latex_text(block.change)}}}"
            )
            return _item(f"{latex_text(block.move)}: {change}{latex_text(block.rest)}")
        case Cautions():
            items = (_item(latex_text(line.replace("`", ""))) for line in block.lines)
            return "\n".join([rf"\subsubsection{{{block.heading}}}", *items])
        case Listing():
            return to_latex(block.frame, block.caption, block.notes, block.indented)
        case Picture():
            limits = (
                r"\linewidth"
                if block.figure.get_figwidth() > 6.5
                else f"{block.figure.get_figwidth():.1f}in"
            )
            return (
                "\\par\\medskip\\begin{minipage}{\\linewidth}\n"
                rf"\centerline{{\includegraphics[width={limits}, height=0.85\textheight, "
                rf"keepaspectratio]{{figures/{block.name}.pdf}}}}"
                f"\n\\small {block.label}: {latex_text(block.caption)}\n\\end{{minipage}}"
            )


def _item(text: str) -> str:
    return rf"{{\leftskip=1.5em\noindent\llap{{\textbullet\ }}{text}\par}}"
