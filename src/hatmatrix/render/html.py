"""HTML for notebooks. Every piece of text is escaped."""

from html import escape

from hatmatrix.render.layout import Grid


def preformatted(text: str) -> str:
    text = text.strip("\n")
    return f"<pre>{escape(text)}</pre>" if text else ""


def table(heading: str, grid: Grid, footer: str) -> str:
    def row(label: object, texts: list[str], tag: str) -> str:
        cells = "".join(f"<{tag}>{escape(text.strip())}</{tag}>" for text in texts)
        return f'<tr><th style="text-align: left">{escape(str(label))}</th>{cells}</tr>'

    head = row("", [name for name, _ in grid.columns], "th")
    lines = zip(grid.rows, *(texts for _, texts in grid.columns))
    body = "".join(row(label, texts, "td") for label, *texts in lines)
    notes = "\n".join(filter(None, [grid.legend.removeprefix("---\n"), footer]))
    return (
        f'<div class="hatmatrix">{preformatted(heading)}<table class="dataframe">'
        f"<thead>{head}</thead><tbody>{body}</tbody></table>{preformatted(notes)}</div>"
    )
