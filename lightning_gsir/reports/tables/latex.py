"""A table as a LaTeX float, in the style of booktabs."""

import re
import unicodedata
from itertools import pairwise

from lightning_gsir.reports.tables.table import Column, Entry, Table

_HEADER_LETTERS = 11  # in one line
_GREEK = dict(  # the letters that pdfLaTeX has only in formulas
    zip(
        "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ",
        "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi "
        "psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega".split(),
        strict=True,
    )
)
_SYMBOLS = _GREEK | {"±": "pm", "→": "rightarrow", "↓": "downarrow", "≤": "leq", "≥": "geq", "≈": "approx"}
_ESCAPES = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "`": r"\textasciigrave{}"}
_ESCAPES |= {"–": "--", "“": "``", "”": "''", "’": "'", "…": r"\dots{}", '"': r'\texttt{"}', "−": "$-$"}
_ESCAPES |= {sign: f"${sign}$" for sign in "<>|"} | {sign: "\\" + sign for sign in "&%$#_{}"}
_ESCAPES |= {sign: f"{{{sign}}}" for sign in "[]*"}  # after a row's `\\`, these would be read as its arguments
_ESCAPES |= {sign: f"$\\{name}$" for sign, name in _SYMBOLS.items()}

_FLOAT = r"""%% Needs \usepackage{booktabs}. With \usepackage{graphicx}, a table wider than the text shrinks to fit.
%% Text in Japanese needs an engine that can set it, such as LuaLaTeX with luatexja.
\begin{table}
\centering
\caption{%s}
\smallskip
\small
\providecommand{\resizebox}[3]{#3}
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%%
\begin{tabular}{l%s}
\toprule
%s
\midrule
%s
\bottomrule
\end{tabular}}
\end{table}
"""


def latex(table: Table) -> str:
    """A mean and its spread have a column each, so that the means line up."""
    columns, body = table.columns(), []
    widths = [1 + any(entry.spread for entry in column.entries) for column in columns]
    rules = [False, *(above.control != row.control for above, row in pairwise(table.rows))]
    for (name, entries), rule in zip(table.lines(), rules, strict=True):
        cells = [cell for entry, width in zip(entries, widths, strict=True) for cell in _cells(entry)[:width]]
        body += [r"\midrule"] * rule + [_line(escaped(name), *cells)]
    caption = escaped(f"{table.title.rstrip('.')}{'.' * (not table.title.endswith('?'))} {table.remarks}")
    caption = re.sub(r"(?<= )'(?=\w+' protocol)", "`", caption)
    alignments = "".join("r" if width == 1 else "r@{}l" for width in widths)
    return _FLOAT % (caption, alignments, "\n".join(_head(columns, widths)), "\n".join(body))


def escaped(text: str) -> str:
    signs = (sign for sign in unicodedata.normalize("NFC", " ".join(text.split())) if sign.isprintable())
    unjoined = re.sub(r"-(?=-)", "-\0", "".join(signs))  # or `--option` would begin with one long dash
    return "".join(_ESCAPES.get(sign, sign) for sign in unjoined).replace("\0", "{}")


def _head(columns: list[Column], widths: list[int]) -> list[str]:
    """Long headers take two lines. The published columns, which come last, share their upper line."""

    def spanning(text: str, width: int) -> str:
        return escaped(text) if width == 1 else rf"\multicolumn{{{width}}}{{c}}{{{escaped(text)}}}"

    halves = [("", column.header) if column.is_published else _halves(column.header) for column in columns]
    upper, lower = ([*map(spanning, texts, widths)] for texts in zip(*halves, strict=True))
    if published := sum(column.is_published for column in columns):
        rule = rf"\cmidrule(l){{{sum(widths) - published + 2}-{sum(widths) + 1}}}"
        return [_line("", *upper[:-published], spanning("Published", published)), rule, _line("", *lower)]
    return [_line("", *upper)] * any(first for first, _ in halves) + [_line("", *lower)]


def _halves(header: str) -> tuple[str, str]:
    found = re.fullmatch(r"(.+?) (\(.+\))|(.+,) (.+)|(.+) (\w.*)", header) if len(header) > _HEADER_LETTERS else None
    first, second = filter(None, found.groups()) if found else ("", header)
    return first, second


def _cells(entry: Entry) -> list[str]:
    text, spread = (escaped(part.replace("-", "−").replace("± ", "±")) for part in (entry.text, entry.spread))
    return [rf"\textbf{{{text}}}" if entry.is_best else text, spread and rf"\,{{\scriptsize {spread}}}"]


def _line(*cells: str) -> str:
    return " & ".join(cells) + r" \\"
