# The final fit and five outer folds, on a sparse matrix and on every core.
suppressMessages({library(glmnet); library(survival)})
arguments <- commandArgs(TRUE)
patients <- data.table::fread(file.path(arguments[1], "patients.csv"), stringsAsFactors = TRUE)
x <- Matrix::sparse.model.matrix(~ age * male + ethnicity + subdivision, patients)[, -1]
y <- Surv(patients$days, patients$event)
set.seed(1)
fold <- sample(rep_len(1:5, nrow(x)))
scores <- parallel::mclapply(0:5, mc.cores = parallel::detectCores(), function(k) {
  fit <- cv.glmnet(x[fold != k, ], y[fold != k], family = "cox", nfolds = 10)
  if (k > 0) concordance(y[fold == k] ~ predict(fit, x[fold == k, ], s = "lambda.min")[, 1], reverse = TRUE)$concordance
})
cat("name,value\nharrell_c,", mean(unlist(scores)), "\n", sep = "", file = file.path(arguments[2], "figures.csv"))
