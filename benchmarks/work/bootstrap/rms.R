# rms::validate, with the resamples shared between the cores.
suppressMessages(library(rms))
arguments <- commandArgs(TRUE)
patients <- data.table::fread(file.path(arguments[1], "patients.csv"), stringsAsFactors = TRUE, data.table = FALSE)
fit <- cph(Surv(days, event) ~ rcs(age, 4) * male + ethnicity + spectrum, patients, x = TRUE, y = TRUE)
cores <- parallel::detectCores()
dxy <- parallel::mclapply(seq_len(cores), mc.cores = cores, function(core) {
  set.seed(core)
  validate(fit, B = ceiling(200 / cores))["Dxy", "index.corrected"]
})
cat("name,value\nharrell_c,", mean(unlist(dxy)) / 2 + 0.5, "\n", sep = "", file = file.path(arguments[2], "figures.csv"))
