# Writes penalties.csv beside this file, from reference_rows.csv: Rscript penalties.R
suppressMessages({library(glmnet); library(logistf); library(survival)})
d <- read.csv("reference_rows.csv")
x <- model.matrix(~ age + male + a * b, d)[, -1]
y <- Surv(d$time, d$event)
fold <- seq_len(nrow(d)) %% 5 + 1
tight <- list(thresh = 1e-20, maxit = 1e7)  # at 1e-15, Cox fits are still 3e-6 from their optimum
rows <- list()
keep <- function(case, values) rows[[case]] <<- data.frame(case, value = as.vector(values))

for (model in c("logistic", "efron", "breslow")) {
  given <- if (model == "logistic") list(y = d$event, family = "binomial") else list(y = y, family = "cox", cox.ties = model)
  net <- function(run, ...) do.call(run, c(list(x = x, control = tight, ...), given))
  for (alpha in c(0, 0.5, 1)) {
    keep(paste(model, alpha, "fixed"), coef(net(glmnet, alpha = alpha, lambda = 0.02)))
    keep(paste(model, alpha, "lambdas"), net(glmnet, alpha = alpha)$lambda)
  }
  keep(paste(model, "weighted"), coef(net(glmnet, lambda = 0.02, weights = d$w, offset = d$age / 50)))
  if (model != "efron") {  # cv.glmnet's deviance is Breslow's, whatever the fit's ties
    tuned <- net(cv.glmnet, lambda = net(glmnet)$lambda, foldid = fold)
    keep(paste(model, "deviance"), tuned$cvm)
    keep(paste(model, "se"), tuned$cvsd)
  }
}

d$rare <- seq_len(nrow(d)) %in% which(d$event == 0)[1:6]
firth <- logistf(event ~ age + a + rare, d, pl = FALSE, control = logistf.control(xconv = 1e-10, gconv = 1e-10, maxit = 500))
keep("logistic firth", coef(firth))
keep("logistic firth se", sqrt(diag(vcov(firth))))

# Heinze and Schemper's penalised partial likelihood, which coxphf maximises, from survival's own information.
for (ties in c("efron", "breslow")) {
  at <- function(b) coxph(y ~ age + a + rare, d, ties = ties, init = b, control = coxph.control(iter.max = 0))
  penalised <- function(b) with(at(b), loglik[2] - determinant(var)$modulus / 2)
  found <- optim(rep(0, 4), penalised, method = "BFGS",
                 control = list(fnscale = -1, reltol = 1e-16, parscale = c(0.01, 0.2, 0.2, 1)))$par
  keep(paste(ties, "firth"), found)
  keep(paste(ties, "firth se"), sqrt(diag(at(found)$var)))
}
write.csv(do.call(rbind, rows), "penalties.csv", row.names = FALSE, quote = FALSE)
