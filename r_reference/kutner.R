# Kutner's body fat analysis. From the repository's root:
#   Rscript r_reference/kutner.R > r_reference/kutner.out
bodyfat <- read.csv("src/hatmatrix/data/sets/bodyfat.csv")
fit <- lm(Body_Fat ~ Triceps + Thigh + Midarm, bodyfat)
print(summary(fit))
print(anova(fit))
print(coef(fit)[-1] * sapply(bodyfat[-1], sd) / sd(bodyfat$Body_Fat))
print(car::vif(fit))
print(coef(MASS::lm.ridge(formula(fit), bodyfat, lambda = nrow(bodyfat) * 0.02)))

misprint <- bodyfat
misprint$Thigh[17] <- 53.3
print(summary(glm(Body_Fat ~ Triceps + Thigh + Midarm, data = misprint)), show.residuals = TRUE)
