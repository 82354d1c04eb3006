"""Weighted maximum likelihood for logistic and Cox models."""

from .cox import Baseline, Cox, Ties, latest_first, risk_from
from .dense import CoxRegression, Regression, fit_cox, fit_logistic
from .likelihood import Likelihood
from .logistic import Logistic, expit
from .solve import Solution, solve
