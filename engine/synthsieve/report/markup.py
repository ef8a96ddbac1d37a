"""HTML in which every string is text. Only `tag` makes markup, and the page has no script."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

from markupsafe import Markup, escape

from synthsieve.report.words import printable

Content: TypeAlias = str | int | Iterable["Content"] | None


def joined(content: Content) -> Markup:
    """Return any nesting of texts, numbers and markup as one piece of markup, with the texts escaped."""
    if isinstance(content, Markup):
        return content
    if isinstance(content, str):
        return escape(printable(content))
    if isinstance(content, int):
        return Markup(f"{content:,}")
    return Markup("".join(map(joined, content or ())))


def tag(name: str, /, *content: Content, **attributes: str | float | None) -> Markup:
    """Return an element with escaped content. `kind` is its class. An attribute that is None is left out."""
    given = "".join(
        f' {"class" if key == "kind" else key.replace("_", "-")}="{joined(str(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Markup(f"<{name}{given}>{joined(content)}</{name}>")


def badge(verdict: str) -> Markup:
    return tag("span", verdict, kind=f"badge {verdict.replace(' ', '-')}")


def aside(*content: Content) -> Markup:
    return tag("p", content, kind="aside")


def rest(shown: int, total: int, where: str) -> Markup | None:
    """Return a remark that says where the rest is, if not all are shown."""
    return aside(f"{shown:,} of {total:,} are shown; {where} has them all.") if total > shown else None


def table(heads: Sequence[str], rows: Sequence[Sequence[Content]], numbers: Sequence[int] = ()) -> Markup:
    """Return a table. Columns of whole numbers, and those in `numbers`, are set to the right."""
    right = [at in numbers or all(isinstance(row[at], int) for row in rows) for at in range(len(heads))]

    def line(name: str, cells: Sequence[Content]) -> Markup:
        return tag(
            "tr", (tag(name, tag("div", cell), kind="number" if right[at] else None) for at, cell in enumerate(cells))
        )

    whole = tag("table", tag("thead", line("th", heads)), tag("tbody", (line("td", row) for row in rows)))
    return tag("div", whole, kind="scroll")


def facts(pairs: Iterable[tuple[Content, Content]]) -> Markup:
    return tag("dl", ((tag("dt", name), tag("dd", value)) for name, value in pairs))


def folded(title: Content, *content: Content, shown: bool = False) -> Markup:
    return tag("details", tag("summary", title), content, open="" if shown else None)
