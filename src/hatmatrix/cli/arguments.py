"""The commands' options and their help."""

import argparse
from contextlib import suppress
from typing import Any

from hatmatrix._version import __version__

READ_OPTIONS = (
    *("sep", "decimal", "thousands", "encoding", "skip", "header"),
    *("row_names", "na_values", "text", "sheet", "name"),
)
_EXAMPLES = """examples:
  hatmatrix lm "Body_Fat ~ Triceps + Thigh + Midarm" bodyfat --anova --vif --ridge 0.02
  hatmatrix glm "died ~ age + sex" trial.csv --family binomial --conf-int
  hatmatrix lm "y ~ ." "parts/*.parquet" --step --json
  cat data.csv | hatmatrix check "y ~ x" -"""


def _number_or_name(text: str) -> Any:
    for kind in int, float:
        with suppress(ValueError):
            return kind(text)
    return text


def parser() -> argparse.ArgumentParser:
    style: dict[str, Any] = {
        "formatter_class": argparse.RawDescriptionHelpFormatter,
        "allow_abbrev": False,
    }
    top = argparse.ArgumentParser(
        "hatmatrix",
        description="Regression with R's formulas, numbers and printouts.",
        epilog=_EXAMPLES,
        **style,
    )
    top.add_argument("--version", action="version", version=f"hatmatrix {__version__}")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, purpose in (
        ("lm", "fit a linear model"),
        ("glm", "fit a generalized linear model"),
        ("check", "refit a model in R and compare; the exit status is 1 if they differ"),
    ):
        usage = "%(prog)s FORMULA DATA [options]"
        command = commands.add_parser(
            name, help=purpose, description=purpose, usage=usage, epilog=_EXAMPLES, **style
        )
        command.prog = f"hatmatrix {name}"
        _add_model(command, name)
        if name != "check":
            _add_analyses(command)
            _add_output(command)
        _add_reading(command)
    datasets = commands.add_parser("datasets", help="list the built-in data sets, or print one")
    datasets.add_argument("name", nargs="?", help="print this data set as CSV")
    return top


def _add_model(command: argparse.ArgumentParser, name: str) -> None:
    command.add_argument(
        "formula", metavar="FORMULA", help="as in R, in quotes: 'y ~ x + factor(g)'"
    )
    command.add_argument(
        "data",
        metavar="DATA",
        help="a file, a folder, a quoted glob, a built-in data set, or - for standard input",
    )
    add = command.add_argument_group("model").add_argument
    if name != "lm":
        add(
            "--family",
            default="gaussian" if name == "glm" else None,
            help="R's name, such as binomial",
        )
        add("--link", help="R's name, such as probit")
        add("--maxit", type=int, default=25, metavar="N", help="the most iterations (default: 25)")
    add("--weights", metavar="EXPR", help="a column or an expression, such as 1/pop")
    add("--subset", metavar="EXPR", help="a condition, such as 'age > 20'")
    add("--offset", metavar="EXPR", help="a column or an expression")


def _add_analyses(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("analyses").add_argument
    add("--anova", action="store_true", help="the sequential ANOVA table")
    add(
        "--anova-type",
        type=_number_or_name,
        choices=[1, 2, 3, "overall"],
        help="another ANOVA table",
    )
    add("--conf-int", action="store_true", help="confidence intervals for the coefficients")
    add("--exponentiate", action="store_true", help="odds or rate ratios, with intervals")
    add("--beta", action="store_true", help="standardized coefficients")
    add("--vif", action="store_true", help="variance inflation factors")
    add(
        "--ridge",
        type=_number_or_name,
        metavar="C|RULE",
        help="ridge regression at c, or by gcv, hkb, lw, loocv or vif",
    )
    add("--ridge-trace", action="store_true", help="ridge coefficients over a grid of c")
    add(
        "--step",
        nargs="?",
        const="both",
        choices=["both", "backward", "forward"],
        help="first select among the formula's terms (default: both)",
    )
    add("--criterion", choices=["aic", "bic", "F"], help="what guides --step (default: aic)")
    add(
        "--predict",
        metavar="FILE",
        help="predict the response for these rows; by the ridge fit, with --ridge",
    )
    add("--interval", choices=["confidence", "prediction"], help="intervals for --predict")
    add("--level", type=float, default=0.95, help="the coverage of intervals (default: 0.95)")


def _add_output(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print JSON at full precision")
    add("-o", "--output", metavar="FILE", help="save the coefficients, or the predictions, as CSV")
    add(
        "--plot",
        metavar="FILE",
        help="save the diagnostic plots, or with a ridge option the trace (.png, .pdf, .svg)",
    )
    add("--report", metavar="FILE", help="save a self-contained HTML report")


def _add_reading(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("reading DATA, where the file leaves doubt").add_argument
    add("--sep", help="the separator, such as ';' or tab")
    add("--decimal", metavar="MARK", help="the decimal mark")
    add("--thousands", metavar="MARK", help="the mark between groups of digits")
    add("--encoding", help="if not UTF-8, such as cp1252 or cp949")
    add("--skip", type=int, metavar="N", help="the lines above the header")
    add("--header", action=argparse.BooleanOptionalAction, help="whether the first row holds names")
    add("--row-names", metavar="COLUMN", help="the column of row labels")
    add(
        "--na-values",
        action="append",
        metavar="TEXT",
        help="what stands for missing; may be repeated",
    )
    add(
        "--text",
        action="append",
        metavar="COLUMN",
        help="read this column as text; may be repeated",
    )
    add("--sheet", type=_number_or_name, help="a workbook's sheet, by name or from 1")
    add("--name", help="the data frame to take from an .RData file")
