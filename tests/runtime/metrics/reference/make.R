# Writes patients.csv (invented) and figures.csv (R's figures for them). Run `Rscript make.R` in this folder.
suppressMessages({library(survival); library(riskRegression); library(prodlim); library(pROC); library(sandwich)})
set.seed(20)
n <- 400
x <- round(rnorm(n), 1)  # ties in scores
onset <- ceiling(rexp(n, 0.03 * exp(0.8 * x)))  # and in times, also at the horizon
death <- ceiling(rexp(n, 0.015))
lost <- ceiling(runif(n, 0, 60))
d <- data.frame(patient = sort(sample(0:199, n, TRUE)), score = x, risk = round(plogis(x - 0.4), 6),
                time = pmin(onset, lost, death), flag = rbinom(n, 1, plogis(0.7 * x - 0.6)),
                weight = round(runif(n, 1, 3), 2))
d$status <- ifelse(onset == d$time, 1, ifelse(death == d$time, 2, 0))
d$event <- as.integer(d$status == 1)
write.csv(d, "patients.csv", row.names = FALSE, quote = FALSE)

horizon <- 20; until <- 30; threshold <- 0.4
figures <- NULL
add <- function(case, metric, estimate, se = NA) figures <<- rbind(figures, data.frame(case, metric, estimate, se))
spline <- function(x) Hmisc::rcspline.eval(x, knots = quantile(x, c(0.1, 0.5, 0.9)), inclx = TRUE)
cut <- function(at) Surv(pmin(d$time, at), d$event == 1 & d$time <= at)
benefit <- function(risk) mean(d$risk >= threshold) * (risk - (1 - risk) * threshold / (1 - threshold))

logit <- qlogis(d$risk)
for (case in c("flag", "flag_weighted")) {
  w <- if (case == "flag") rep(1, n) else d$weight
  by <- if (case == "flag") seq_len(n) else d$patient
  fit <- function(formula) glm(formula, quasibinomial, d, weights = w, control = list(epsilon = 1e-13))
  robust <- function(fit) sqrt(diag(vcovCL(fit, by, type = "HC0", cadjust = FALSE)))
  slope <- fit(flag ~ logit); intercept <- fit(flag ~ offset(logit))
  add(case, "cal_slope", coef(slope)[2], robust(slope)[2])
  add(case, "cal_intercept", coef(intercept), robust(intercept))
  add(case, "ici", weighted.mean(abs(fitted(fit(flag ~ spline(logit))) - d$risk), w))
  add(case, "oe", sum(w * d$flag) / sum(w * d$risk))
}
curve <- roc(d$flag, d$risk, direction = "<", quiet = TRUE)
add("flag", "auc", as.numeric(auc(curve)), sqrt(var(curve)))
for (metric in c("sensitivity", "specificity", "ppv", "npv"))
  add("flag", metric, coords(curve, threshold, ret = metric)[[1]])

harrell <- concordance(cut(until) ~ d$score, reverse = TRUE)
add("time", "harrell_c", harrell$concordance, sqrt(harrell$var))
add("competing", "harrell_c", harrell$concordance, sqrt(harrell$var))
harrell <- concordance(cut(until) ~ d$score, reverse = TRUE, cluster = d$patient)
add("time_repeated", "harrell_c", harrell$concordance, sqrt(harrell$var))
uno <- concordance(Surv(time, event) ~ score, d, reverse = TRUE, timewt = "n/G2", ymax = horizon)
add("time", "uno_c", uno$concordance, sqrt(uno$var))
d$cut <- cut(until)
separation <- royston(coxph(cut ~ score, d))
add("time", "royston_d", separation[["D"]]); add("time", "royston_r2", separation[["R.D"]])
rate <- poisson.test(sum(d$cut[, 2]), sum(d$cut[, 1]) / 365250)
add("time", c("rate", "rate_lower", "rate_upper"), c(rate$estimate, rate$conf.int))

cloglog <- log(-log(1 - d$risk))
slope <- coxph(cut(horizon) ~ cloglog, robust = TRUE)
add("time", "cal_slope", coef(slope), sqrt(slope$var[1]))
slope <- coxph(cut(horizon) ~ cloglog, cluster = d$patient)
add("time_repeated", "cal_slope", coef(slope), sqrt(slope$var[1]))
basis <- data.frame(unclass(spline(cloglog))[, 1:2]); names(basis) <- c("a", "b")
smooth <- summary(survfit(coxph(cut(horizon) ~ a + b, basis), basis), horizon)
add("time", "ici", mean(abs(1 - smooth$surv - d$risk)))

for (case in c("time", "competing")) {
  d$ending <- if (case == "time") d$event else d$status
  scored <- Score(list(d$risk), Hist(time, ending) ~ 1, d[c("time", "ending")], times = horizon, cause = 1, summary = "ipa")
  add(case, "auc", scored$AUC$score$AUC, scored$AUC$score$se)
  add(case, "brier", scored$Brier$score$Brier[2], scored$Brier$score$se[2])
  add(case, "scaled_brier", scored$Brier$score$IPA[2])
  observed <- function(rows) summary(survfit(Surv(time, factor(ending, 0:2)) ~ 1, d[rows, ]), horizon)
  add(case, "oe", observed(TRUE)$pstate[2] / mean(d$risk), observed(TRUE)$std.err[2] / mean(d$risk))
  add(case, "net_benefit", benefit(observed(d$risk >= threshold)$pstate[2]))
}
values <- pseudo(survfit(Surv(time, factor(status, 0:2)) ~ 1, d), horizon)[, 2]
on_pseudo <- function(x) glm(values ~ x, quasi("cloglog"), mustart = d$risk, control = list(epsilon = 1e-15, maxit = 99))
slope <- on_pseudo(cloglog)
add("competing", "cal_slope", coef(slope)[2], sqrt(sandwich(slope)[2, 2]))
add("competing", "ici", mean(abs(fitted(on_pseudo(spline(cloglog))) - d$risk)))
write.csv(figures, "figures.csv", row.names = FALSE, quote = FALSE, na = "")
