# Writes sites.csv and pooled.csv. Run it in this folder: Rscript pooling.R
library(metafor)
set.seed(1)
sites <- rbind(
  data.frame(case = "auc", range = "SHARE", figure = plogis(rnorm(9, 1, 0.4)), se = runif(9, 0.01, 0.05)),
  data.frame(case = "oe", range = "POSITIVE", figure = exp(rnorm(25, 0, 0.3)), se = runif(25, 0.03, 0.3)),
  data.frame(case = "slope", range = "REAL", figure = rnorm(3, 0.9, 0.3), se = runif(3, 0.05, 0.1)),
  data.frame(case = "alike", range = "REAL", figure = rnorm(6, 1, 0.02), se = runif(6, 0.1, 0.2)),
  data.frame(case = "two", range = "SHARE", figure = c(0.68, 0.79), se = c(0.02, 0.03))
)
pooled <- do.call(rbind, lapply(split(sites, sites$case), function(d) {
  range <- d$range[1]
  there <- switch(range, SHARE = qlogis, POSITIVE = log, REAL = identity)
  back <- switch(range, SHARE = plogis, POSITIVE = exp, REAL = identity)
  slope <- switch(range, SHARE = d$figure * (1 - d$figure), POSITIVE = d$figure, REAL = 1)
  fit <- rma(there(d$figure), sei = d$se / slope, method = "REML", test = "knha", control = list(threshold = 1e-12))
  new <- if (nrow(d) > 2) predict(fit, pi.type = "Riley") else list(pi.lb = NA, pi.ub = NA)
  data.frame(case = d$case[1], estimate = back(c(fit$beta)), lower = back(fit$ci.lb), upper = back(fit$ci.ub),
             tau = sqrt(fit$tau2), prediction_lower = back(new$pi.lb), prediction_upper = back(new$pi.ub))
}))
write.csv(sites, "sites.csv", row.names = FALSE)
write.csv(pooled, "pooled.csv", row.names = FALSE, na = "")
