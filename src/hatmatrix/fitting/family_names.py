"""The ways in which a user may name a family."""

from typing import Any

from hatmatrix.errors import FormulaError, ModelError, listing, nearest
from hatmatrix.fitting.families import Binomial, Family, Gamma, InverseGaussian, Poisson
from hatmatrix.fitting.links import Link, find_link, power_link
from hatmatrix.formula.parser import parse_expression
from hatmatrix.formula.scope import Scope
from hatmatrix.formula.syntax import Call, Node, String

_TRUE = (Family, Binomial, Poisson, Gamma, InverseGaussian)
_VARIANCES = {kind.variance_name: kind for kind in _TRUE}
_FAMILIES: dict[str, type[Family]] = {
    **{kind.true_name.lower(): kind for kind in _TRUE},
    **{"quasibinomial": Binomial, "quasipoisson": Poisson, "quasi": Family},
}
_STATSMODELS_LINKS = {"cauchy": "cauchit", "inversepower": "inverse", "inversesquared": "1/mu^2"}


def find_family(family: Any, link: str | None = None, variance: str | None = None) -> Family:
    """From a name, R's call such as "binomial(link='probit')", or a statsmodels family."""
    name, given = _from_statsmodels(family) if not isinstance(family, str) else _from_text(family)
    for option, value in ("link", link), ("variance", variance):
        if value is not None:
            if option in given and isinstance(family, str):
                raise ModelError(f"The {option} is given twice: in family and in {option}=.")
            given[option] = value
    name = name.lower().replace("_", ".").replace("inversegaussian", "inverse.gaussian")
    if name not in _FAMILIES:
        advice = " For the negative binomial use glm_nb()." if name.startswith("neg") else ""
        raise ModelError(
            f"There is no family {name!r}.{advice or nearest(name, _FAMILIES)} "
            f"The families are {listing(_FAMILIES)}."
        )
    kind = _FAMILIES[name]
    chosen = to_link(given.get("link", kind.default_link))
    if "variance" in given:
        variance = given["variance"].replace(" ", "")
        if name != "quasi" or variance not in _VARIANCES:
            raise ModelError(f"Only quasi takes a variance, which is one of {listing(_VARIANCES)}.")
        kind = _VARIANCES[variance]
    return kind(chosen, name if name.startswith("quasi") else "")


def to_link(name: Any) -> Link:
    if isinstance(name, str) and name.startswith("power("):
        return power_link(Scope().evaluate(parse_expression(name[5:]), None).item())
    return find_link(name)


def _from_text(text: str) -> tuple[str, dict[str, str]]:
    try:
        node = parse_expression(text)
    except FormulaError:
        return text, {}
    if not isinstance(node, Call):
        return text.strip(), {}
    given = {key: _word(child) for key, child in zip(node.keywords, node.children) if key}
    free = [option for option in ("link", "variance") if option not in given]
    loose = [_word(child) for key, child in zip(node.keywords, node.children) if not key]
    if given.keys() - {"link", "variance"} or len(loose) > len(free):
        raise ModelError(
            f"{text} has an unknown argument. A family takes a link; quasi, a variance too."
        )
    return node.function, given | dict(zip(free, loose))


def _word(node: Node) -> str:
    return node.value if isinstance(node, String) else node.text


def _from_statsmodels(family: Any) -> tuple[str, dict[str, str]]:
    if not getattr(family, "__module__", "").startswith("statsmodels"):
        raise ModelError(f"family must be a name such as 'binomial', not {family!r:.60}.")
    family = family() if isinstance(family, type) else family
    link = type(family.link).__name__.lower().replace("_", "")
    link = f"power({family.link.power})" if link == "power" and family.link.power > 0 else link
    return type(family).__name__, {"link": _STATSMODELS_LINKS.get(link, link)}
