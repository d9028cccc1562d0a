"""The models that every method is compared with R on."""

from oracle import Model

ALIASED = [
    Model("mpg ~ wt + I(2 * wt) + hp + factor(cyl)", "mtcars"),
    Model("mpg ~ factor(cyl) * factor(gear)", "mtcars"),
    Model("yield ~ block + N * P * K", "npk", ties=True),
]
WEIGHTED = [
    Model("mpg ~ wt + hp + factor(gear)", "mtcars", weights="1/disp"),
    Model("prestige ~ income + education + type", "Prestige", weights="women + 1"),
]
ZERO_WEIGHTS = [Model("mpg ~ wt + qsec", "mtcars", weights="carb - 1")]
OFFSETS = [
    Model("Postwt ~ Prewt + Treat + offset(Prewt)", "anorexia"),
    Model("mpg ~ wt + qsec", "mtcars", offset="hp/50"),
]
NO_INTERCEPT = [
    Model("Volume ~ 0 + Girth + Height", "trees"),
    Model("breaks ~ 0 + tension + wool", "warpbreaks"),
]
EXCLUDED = [Model("Ozone ~ Solar.R + Wind", "airquality", na_action="exclude")]
PLAIN = [
    Model("Fertility ~ .", "swiss"),
    Model("Ozone ~ Solar.R + Wind + Temp", "airquality"),
    Model("conformity ~ fcategory * partner.status", "Moore"),
    Model("prestige ~ log(income) * type + poly(education, 2)", "Prestige"),
    Model("mpg ~ wt + ordered(cyl) + I(am == 1)", "mtcars", subset="hp < 250"),
    Model("weight ~ Time + factor(Chick, ordered = FALSE)", "ChickWeight"),
]
FULL_RANK = PLAIN + WEIGHTED + ZERO_WEIGHTS + OFFSETS + NO_INTERCEPT + EXCLUDED
LINEAR = FULL_RANK + ALIASED

GENERALIZED = [
    Model("mpg ~ wt + factor(cyl)", "mtcars", family="gaussian"),
    Model("Ozone ~ Temp + Wind", "airquality", family="gaussian", weights="Month"),
    Model("low ~ age + lwt + factor(race) * smoke", "birthwt", family="binomial"),
    Model("cbind(ncases, ncontrols) ~ agegp + alcgp", "esoph", family="binomial"),
    Model(
        "Menarche/Total ~ Age + I(Age^2)", "menarche", family="binomial('probit')", weights="Total"
    ),
    Model("Claims ~ District + Age + offset(log(Holders))", "Insurance", family="poisson"),
    Model("Days ~ Eth + Sex * Age", "quine", family="quasipoisson"),
    Model("Ozone ~ Temp + Wind", "airquality", family="Gamma('log')", na_action="exclude"),
    Model("Volume ~ Girth + Height", "trees", family="inverse.gaussian('log')"),
    Model("breaks ~ 0 + tension + wool", "warpbreaks", family="poisson"),
    Model("carb ~ wt + hp", "mtcars", family="poisson", weights="gear - 3"),
]
ALIASED_GENERALIZED = [Model("carb ~ wt + I(2 * wt) + hp", "mtcars", family="poisson")]
NEGATIVE_BINOMIAL = [
    Model("Days ~ Sex + Age + Eth", "quine", "glm_nb"),
    Model("interlocks ~ nation + offset(log(assets)/2) + sector", "Ornstein", "glm_nb"),
    Model(
        "breaks ~ wool + tension", "warpbreaks", "glm_nb", link="sqrt", weights="as.numeric(wool)"
    ),
]
ROBUST = [
    Model("stack.loss ~ .", "stackloss", "rlm"),
    Model("stack.loss ~ .", "stackloss", "rlm", psi="bisquare"),
    Model("prestige ~ income + education + type", "Prestige", "rlm", weights="women + 1"),
    Model("calls ~ year", "phones", "rlm", maxit=50),
    Model("Ozone ~ 0 + Temp + Wind", "airquality", "rlm", psi="bisquare"),
]
LIKELIHOOD = LINEAR + GENERALIZED + ALIASED_GENERALIZED + NEGATIVE_BINOMIAL
