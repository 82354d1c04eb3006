# Writes survival.csv and survival_rows.csv beside this file: Rscript survival.R
suppressMessages({library(survival); library(riskRegression); library(prodlim); library(sandwich)})
set.seed(2)
n <- 300
d <- data.frame(patient = sort(c(0:199, sample(0:199, 100, TRUE))), age = round(rnorm(n, 60, 10)),
                a = sample(c("p", "q", "r"), n, TRUE), site = sample(c("u", "v", "w"), n, TRUE),
                sex = sample(c("f", "m"), n, TRUE), known = round(rnorm(n, 1, 0.4), 2))
d$time <- ceiling(rexp(n, 0.05 * exp(0.03 * (d$age - 60) + 0.5 * (d$site == "v"))))
d$status <- sample(0:2, n, TRUE, c(0.25, 0.45, 0.3))
write.csv(d, "survival_rows.csv", row.names = FALSE, quote = FALSE)

figures <- function(case, estimate, se = NA) data.frame(case, estimate = as.vector(estimate), se = unname(se))
cox <- function(case, fit) figures(case, coef(fit), sqrt(diag(vcov(fit))))
zph <- function(case, fit) with(as.data.frame(cox.zph(fit)$table), figures(case, c(chisq, df, p)))
risks <- function(fit) sapply(1:6, function(row) 1 - summary(survfit(fit, d[row, ]), times = c(5, 15))$surv)
tied <- function(ties) {
  fit <- coxph(Surv(time, status == 1) ~ age + a + offset(known) + strata(site, sex), d, ties = ties)
  rbind(cox(paste(ties, "strata"), fit), figures(paste(ties, "risks"), t(risks(fit))), zph(paste(ties, "zph"), fit),
        cox(paste(ties, "clustered"), update(fit, cluster = patient)))
}
incidence <- function(case, formula) {
  fit <- CSC(formula, d)
  rbind(cox(case, fit$models[[1]]), figures(paste(case, "other"), coef(fit$models[[2]])),
        figures(paste(case, "risks"), predict(fit, d[1:6, ], times = c(5, 15), cause = 1, product.limit = TRUE)$absRisk))
}
exact <- list(epsilon = 1e-14)
shifted <- glm(status == 1 ~ age + a + offset(known), binomial, d, control = exact)

# The event within 15 days. Status 2 is a death, which settles it.
d$settled <- pmin(d$time, 15)
d$lost <- d$status == 0 & d$time < 15
followed <- prodlim(Hist(settled, !lost) ~ 1, d, reverse = TRUE)
d$w <- (!d$lost) / predict(followed, times = 1:15 - 0.5)[d$settled]
kept <- d[!d$lost, ]
weighted <- glm(status == 1 & time <= 15 ~ age + a, quasibinomial, kept, weights = w, control = exact)
sandwiched <- function(case, by) figures(case, coef(weighted), sqrt(diag(vcovCL(weighted, by, type = "HC0", cadjust = FALSE))))

write.csv(rbind(
  tied("efron"), tied("breslow"),
  zph("plain zph", coxph(Surv(time, status == 1) ~ age * a, d)),
  incidence("competing", Hist(time, status) ~ age + a),
  incidence("competing strata", Hist(time, status) ~ age + a + strata(site)),
  cox("logistic offset", shifted),
  figures("logistic offset risks", fitted(shifted)[1:6]),
  figures("weights", d$w[1:40]),
  sandwiched("weighted", seq_len(nrow(kept))), sandwiched("weighted clustered", kept$patient)
), "survival.csv", row.names = FALSE, quote = FALSE, na = "")
