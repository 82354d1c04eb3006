# Makes mice_rows.csv, mice_pooled.csv and mice_rubin.csv: Rscript mice.R
suppressMessages({library(mice); library(survival)})
set.seed(4)
n <- 600
z <- rnorm(n); x <- round(0.7 * z + rnorm(n), 3); z <- round(z, 3); f <- rbinom(n, 1, plogis(z))
g <- cut(x + rnorm(n), c(-Inf, -0.7, 0.7, Inf), c("b", "a", "c")); g <- factor(as.character(g))
lp <- 0.9 * x - 0.5 * z + 0.6 * f + 0.5 * (g == "c")
y <- rbinom(n, 1, plogis(lp - 1)); t <- rexp(n, exp(lp) / 5); end <- runif(n, 0, 10)
d <- data.frame(x, z, f, g, y, time = round(pmin(t, end), 3) + 0.001, status = as.integer(t <= end))
d$x[runif(n) < plogis(z - 1)] <- NA; d$f[runif(n) < 0.2] <- NA; d$g[runif(n) < 0.2] <- NA
write.csv(d, "mice_rows.csv", row.names = FALSE, na = "")
d$hazard <- nelsonaalen(d, time, status)
imputed <- function(columns) mice(d[c("x", "z", "f", "g", columns)], m = 60, maxit = 10, method = "pmm", print = FALSE)
figures <- function(fits) summary(pool(fits), conf.int = TRUE)[c("estimate", "std.error", "2.5 %", "97.5 %", "p.value")]
flag <- with(imputed("y"), glm(y ~ x + z + f + g, family = binomial))
timed <- with(imputed(c("status", "hazard")), coxph(Surv(d$time, status) ~ x + z + f + g))
pooled <- rbind(cbind(kind = "logistic", figures(flag)), cbind(kind = "cox", figures(timed)))
names(pooled) <- c("kind", "estimate", "se", "lower", "upper", "p")
write.csv(pooled, "mice_pooled.csv", row.names = FALSE)
each <- t(sapply(flag$analyses, function(fit) coef(summary(fit))["f", 1:2]))
write.csv(data.frame(estimate = each[, 1], se = each[, 2]), "mice_rubin.csv", row.names = FALSE)
