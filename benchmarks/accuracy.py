"""Correct digits on NIST's reference sets, beside R and statsmodels. Needs NIST_STRD_DIR."""

import sys
import warnings
from pathlib import Path

import numpy as np
import statsmodels.api as sm

import hatmatrix as hm

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
import nist
import oracle

ORDERS = 20


def row(name):
    problem = nist.problem(name)
    frame, formula = problem.frame, problem.formula
    shuffled = [frame.sample(frac=1, random_state=seed) for seed in range(ORDERS - 1)]
    estimates, errors = np.min([problem.digits(each) for each in [frame, *shuffled]], axis=0)
    oracle.assign("d", frame)
    oracle.run(f"s <- summary(lm({formula}, d, tol = 1e-12))")
    theirs = sm.OLS(frame.y, hm.lm(formula, frame, tol=1e-12).model_matrix()).fit()
    is_anova = problem.errors is None
    in_r = oracle.value("s$fstatistic[1]" if is_anova else "coef(s)[, 1]")
    peers = in_r, theirs.fvalue if is_anova else theirs.params
    figures = [nist.LIMITS[name], estimates, *(nist.digits(x, problem.certified) for x in peers)]
    if not is_anova:
        figures += [errors, nist.digits(oracle.value("coef(s)[, 2]"), problem.errors)]
    cells = [f"{max(figure, 0):.1f}" for figure in figures] + [""] * (6 - len(figures))
    return f"| {name} | {' | '.join(cells)} |"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("| Set | Limit | hatmatrix | R | statsmodels | Errors: hatmatrix | Errors: R |")
    print("|---" * 7 + "|", *map(row, nist.LIMITS), sep="\n")
