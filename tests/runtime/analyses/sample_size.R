# Writes sample_size.csv: Rscript sample_size.R
library(pmsampsize)
cases <- rbind(
  data.frame(r2 = c(0.288, 0.05, 0.1, 0.02, 0.4), parameters = c(24, 3, 60, 1, 2), prevalence = c(0.174, 0.5, 0.03, 0.2, 0.4),
             rate = NA, horizon = NA, follow_up = NA),
  data.frame(r2 = c(0.051, 0.2, 0.01, 0.5), parameters = c(30, 5, 12, 20), prevalence = NA,
             rate = c(0.065, 0.2, 0.004, 0.1), horizon = c(2, 1, 5, 3), follow_up = c(2.07, 3, 6.5, 4)))
found <- t(apply(cases, 1, function(x) {
  x <- as.list(x)
  invisible(capture.output(size <- if (is.na(x$rate))
    pmsampsize("b", csrsquared = x$r2, parameters = x$parameters, prevalence = x$prevalence)
  else pmsampsize("s", csrsquared = x$r2, parameters = x$parameters, rate = x$rate, timepoint = x$horizon, meanfup = x$follow_up)))
  c(shrinkage = size$results_table[1, 1], optimism = size$results_table[2, 1], precision = size$results_table[3, 1],
    needed = size$sample_size, max_r2 = size$max_r2a)
}))
write.csv(cbind(cases, found), "sample_size.csv", row.names = FALSE, na = "")
