"""The HTML report."""

from html.parser import HTMLParser

import numpy as np
import pytest
from matplotlib import pyplot as plt

import hatmatrix as hm
from hatmatrix.r import script


class Page(HTMLParser):
    """Each section's text and pictures, and every tag and address."""

    def __init__(self, fit, folder):
        super().__init__()
        self.text, self.pictures, self.tags, self.addresses = {"": ""}, {}, set(), []
        self._section = ""
        fit.report(folder / "fit.html")
        self.feed((folder / "fit.html").read_text("utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.addresses += [value for name, value in attrs if name in ("src", "href")]
        if tag == "h2":
            self._section = None
        if tag == "img":
            self.pictures.setdefault(self._section, []).append(dict(attrs)["alt"])

    def handle_data(self, data):
        if self._section is None:
            self._section, self.text[data] = data, ""
        else:
            self.text[self._section] += data


def test_the_report_has_every_section_and_needs_nothing_else(kutner, tmp_path):
    figures = plt.get_fignums()
    page = Page(kutner, tmp_path)
    assert repr(kutner.summary()).strip() in page.text["Summary"]
    assert "352.27" in page.text["ANOVA"]
    assert repr(kutner.lm_beta()) in page.text["Standardized coefficients"]
    assert repr(kutner.vif()) in page.text["Collinearity"]
    assert script.model_code(kutner._fit) in page.text["R code"]
    assert page.pictures["Ridge trace"] == ["Ridge trace"]
    assert page.pictures["Diagnostic plots"][1:3] == ["Q-Q Residuals", "Scale-Location"]
    assert all(address.startswith(("#", "data:image/png")) for address in page.addresses)
    assert not page.tags & {"script", "link"}
    assert plt.get_fignums() == figures
    assert [path.name for path in tmp_path.iterdir()] == ["fit.html"]


@pytest.mark.filterwarnings("ignore::hatmatrix.HatmatrixWarning")
@pytest.mark.parametrize(
    ("function", "formula", "options", "section", "reason"),
    [
        (hm.lm, "Body_Fat ~ Thigh + Midarm", {}, "Ridge trace", "No VIF reaches 10"),
        (hm.lm, "Body_Fat ~ 1", {}, "Collinearity", "at least one predictor"),
        (hm.lm, "Body_Fat ~ Thigh + I(2 * Thigh)", {}, "Collinearity", "aliased"),
        (hm.lm, "Body_Fat ~ factor(Body_Fat + Thigh)", {}, "Diagnostic plots", "degrees of"),
        (hm.lm, "Body_Fat ~ I(Thigh > 58.5)", {}, "Diagnostic plots", "leverage one"),
        (hm.glm, "I(Thigh > 50) ~ Thigh", {"family": "binomial"}, "Ridge trace", "binomial family"),
        (hm.rlm, "Body_Fat ~ Thigh", {}, "ANOVA", "an rlm fit has neither"),
    ],
)
def test_a_section_says_why_it_is_short(
    bodyfat, tmp_path, function, formula, options, section, reason
):
    assert reason in Page(function(formula, bodyfat, **options), tmp_path).text[section]


def test_a_formula_that_r_cannot_read_is_explained(kutner, tmp_path, monkeypatch):
    def refuse(fit):
        raise hm.FormulaError("R has no <mine>().")

    monkeypatch.setattr(script, "model_code", refuse)
    assert "R has no <mine>()." in Page(kutner, tmp_path).text["R code"]


def test_names_and_levels_are_escaped(bodyfat, tmp_path):
    name = '<b a="é">{{x}}'
    data = bodyfat.rename(columns={"Thigh": name}).assign(g=np.tile(["&lt;", "</pre><i>"], 10))
    page = Page(hm.lm(f"Body_Fat ~ Triceps + Midarm + `{name}` + g", data), tmp_path)
    assert not page.tags & {"b", "i"}
    assert all(name in page.text[section] for section in ("", "Summary", "ANOVA", "Collinearity"))


def test_a_failed_report_leaves_the_old_one(kutner, tmp_path, monkeypatch):
    path = tmp_path / "fit.html"
    path.write_text("old")
    monkeypatch.setattr(type(kutner), "summary", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        kutner.report(path)
    assert path.read_text() == "old"
    with pytest.raises(hm.DataError, match="Cannot write"):
        kutner.report(tmp_path / "absent" / "fit.html")
