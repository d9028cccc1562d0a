"""Models on the data sets of stats, MASS and carData, after the examples on their help pages."""

import pytest
from oracle import Model, assert_agrees, assert_same_text, text, value

pytestmark = pytest.mark.r

LINEAR = """
    anscombe: y1 ~ x1; y2 ~ poly(x2, 2); y4 ~ x4
    attitude: rating ~ .; rating ~ complaints
    airquality: Ozone ~ .; log(Ozone) ~ Temp * Wind; Ozone ~ factor(Month)
    cars: log(dist) ~ log(speed); dist ~ poly(speed, 4); dist ~ speed + I(speed^2)
    chickwts: weight ~ feed
    CO2: uptake ~ Type * Treatment + log(conc)
    faithful: waiting ~ eruptions
    Formaldehyde: optden ~ carb
    freeny: y ~ .
    InsectSprays: sqrt(count) ~ spray
    iris: Sepal.Length ~ Species/Petal.Width
    LifeCycleSavings: sr ~ pop15 + pop75 + dpi + ddpi
    longley: Employed ~ .
    mtcars: mpg ~ wt + factor(cyl); 100/mpg ~ I(hp/wt) + wt
    morley: log(Speed) ~ factor(Run) + factor(Expt)
    npk: log(yield) ~ block + N * P + K
    OrchardSprays: log(decrease) ~ treatment + factor(rowpos) + factor(colpos)
    PlantGrowth: weight ~ group; weight ~ group - 1
    pressure: log(pressure) ~ poly(temperature, 3)
    rock: log(perm) ~ area + peri + shape
    sleep: extra ~ group + ID
    stackloss: stack.loss ~ Air.Flow + Water.Temp + Acid.Conc.
    state.x77: `Life Exp` ~ .
    swiss: Fertility ~ .; Fertility ~ (Agriculture + Education + Catholic)^2
    ToothGrowth: len ~ supp * ordered(dose)
    trees: log(Volume) ~ log(Girth) + log(Height)
    USJudgeRatings: RTEN ~ .
    warpbreaks: breaks ~ wool * tension
    women: weight ~ bs(height, df = 5); weight ~ ns(height, df = 5)
    Animals: log(brain) ~ log(body)
    anorexia: Postwt ~ Prewt + Treat + offset(Prewt)
    Boston: log(medv) ~ . + I(rm^2)
    cabbages: VitC ~ Cult * Date + HeadWt
    cats: Hwt ~ Bwt * Sex
    Cars93: 1/MPG.city ~ Weight + Type + Cylinders
    cement: y ~ x1 + x2 + x3 + x4
    cpus: log10(perf) ~ cut(syct, quantile(syct), include.lowest = TRUE) + log(mmax)
    genotype: Wt ~ Litter * Mother
    hills: time ~ dist + climb
    oats: Y ~ N * V + B
    petrol: Y ~ No/EP - 1
    quine: log(Days + 2.5) ~ Eth * Sex * Age * Lrn
    Rubber: loss ~ hard + tens
    survey: Pulse ~ Exer + Smoke + Height
    UScrime: y ~ .
    whiteside: Gas ~ Insul/Temp - 1; Gas ~ Insul/(Temp + I(Temp^2)) - 1
    Anscombe: education ~ income + young + urban
    Baumann: post.test.3 ~ group + pretest.1
    Davis: weight ~ repwt * sex
    Duncan: prestige ~ income + education + type
    Leinhardt: log(infant) ~ log(income) + region + oil
    Moore: conformity ~ fcategory * partner.status
    Ornstein: sqrt(interlocks) ~ log(assets) + nation + sector
    Prestige: prestige ~ type * (log2(income) + education) + poly(women, 2)
    Salaries: salary ~ rank + discipline + yrs.service + sex
    SLID: log(wages) ~ sex + poly(age, 2) + education + language
    UN: log(fertility) ~ log(ppgdp) + group
    Wool: log(cycles) ~ len + amp + load
"""
GENERALIZED = {
    "binomial": """
        infert: case ~ spontaneous + induced; case ~ age + parity + education + spontaneous + induced
        esoph: cbind(ncases, ncontrols) ~ agegp + as.integer(tobgp) + as.integer(alcgp)
        mtcars: am ~ hp + wt
        birthwt: low ~ age + lwt + factor(race) + smoke + (ptl > 0) + ht + ui
        bacteria: y ~ trt + I(week > 2)
        biopsy: class ~ . - ID
        menarche: cbind(Menarche, Total - Menarche) ~ Age
        Pima.tr: type ~ .
        snails: cbind(Deaths, N - Deaths) ~ Species + Exposure + Rel.Hum + Temp
        Arrests: released ~ employed + citizen + checks + colour * year
        Cowles: volunteer ~ sex + neuroticism * extraversion
        Mroz: lfp ~ k5 + k618 + age + wc + hc + lwg + inc
        TitanicSurvival: survived ~ sex * passengerClass + age
        Wells: switch ~ log(arsenic) + distance + education
        Womenlf: partic != "not.work" ~ hincome + children""",
    "poisson": """
        warpbreaks: breaks ~ wool * tension
        InsectSprays: count ~ spray
        HairEyeColor: Freq ~ (Hair + Eye + Sex)^2
        UCBAdmissions: Freq ~ Admit * Dept + Gender * Dept
        epil: y ~ lbase * trt + lage + V4
        housing: Freq ~ Infl * Type + Cont + Sat
        Insurance: Claims ~ District + Group + Age + offset(log(Holders))
        Ornstein: interlocks ~ log2(assets) + nation + sector""",
    "quasipoisson": """
        quine: Days ~ .
        subset(ships, service > 0): incidents ~ type + factor(year) + factor(period) + offset(log(service))""",
    "Gamma": """
        leuk: time ~ ag
        wtloss: Weight ~ Days""",
    "Gamma(link = log)": "leuk: time ~ ag * log(wbc)",
    "gaussian": "anorexia: Postwt ~ Prewt + Treat + offset(Prewt)",
}


def models(table, **options):
    lines = (line.strip().split(": ") for line in table.strip().split("\n"))
    return [
        Model(each, name, **options) for name, formulas in lines for each in formulas.split("; ")
    ]


@pytest.mark.parametrize(
    "model",
    models(LINEAR) + [m for name, table in GENERALIZED.items() for m in models(table, family=name)],
)
def test_summary(model):
    summary = model.fit().summary()
    assert_agrees(summary.coefficients, value("coef(summary(fit))"), model.tolerance)
    assert_same_text(summary, text("summary(fit)"))
