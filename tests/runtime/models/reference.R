# Writes reference.csv and reference_rows.csv beside this file: Rscript reference.R
suppressMessages({library(survival); library(rms); library(sandwich)})
set.seed(1)
n <- 240
d <- data.frame(patient = sort(c(0:159, sample(0:159, 80, TRUE))), age = round(rnorm(n, 60, 10)), male = rbinom(n, 1, 0.5),
                a = sample(c("p", "q", "r"), n, TRUE), b = sample(c("u", "v", "w"), n, TRUE), w = round(runif(n, 0.5, 2), 1))
d$time <- ceiling(rexp(n, 0.1 * exp(0.03 * (d$age - 60) + 0.5 * d$male)))
d$event <- rbinom(n, 1, 0.7)
write.csv(d, "reference_rows.csv", row.names = FALSE, quote = FALSE)

figures <- function(case, estimate, se) data.frame(case, estimate = unname(estimate), se = unname(se))
cox <- function(case, fit) figures(case, coef(fit), sqrt(diag(vcov(fit))))
d$basis <- rcspline.eval(d$age, knots = quantile(d$age, c(.05, .35, .65, .95)), inclx = TRUE)
spline <- coxph(Surv(pmin(time, 15), event & time <= 15) ~ basis * a + male, d)
curve <- summary(survfit(spline, d[1:3, ]), times = c(5, 15))
clustered <- glm(event ~ scale(age) + a * b, binomial, d, control = list(epsilon = 1e-14))
write.csv(rbind(
  cox("spline", spline),
  figures("spline risks", 1 - as.vector(t(curve$surv)), NA),
  cox("nested", coxph(Surv(time, event) ~ a + a:b + b:age, d)),
  cox("efron clustered", coxph(Surv(time, event) ~ age + a, d, cluster = patient)),
  cox("breslow clustered", coxph(Surv(time, event) ~ age + a, d, cluster = patient, ties = "breslow")),
  cox("case weights", coxph(Surv(time, event) ~ age + male, d, weights = w, robust = TRUE)),
  figures("logistic clustered", coef(clustered), sqrt(diag(vcovCL(clustered, d$patient, type = "HC0", cadjust = FALSE))))
), "reference.csv", row.names = FALSE, quote = FALSE, na = "")
