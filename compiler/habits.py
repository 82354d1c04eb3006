"""Names that users of R, SQL and Python reach for, and what to write instead.

A key lists spellings, in which case does not count.
"""

from collections.abc import Collection

from ..dsl.diagnostics import did_you_mean

_LIST = "write a list in square brackets: [1, 2]"
_PACKAGES = ("np", "pd", "pl", "math", "numpy", "pandas")

_NAMES = {
    "t": "write `true`",
    "f": 'write `false`, or "F" for the text',
    "na nan none na_real_ na_integer_ na_character_ nat": (
        "test with missing(x); if_else(condition, value) is missing where the condition is false"
    ),
    "null": "test with missing(x), or leave the option out",
    "inf": "leave it out: the first and last bands of `cut` are unbounded, and a window needs only one bound",
    "na.omit na.exclude na.delete": 'write missing = "complete"',
    "df dat data": "write a patient's column by its bare name",
    "id": "a study names no patient: list such patients in a table, with a flag",
    "index": "say when the prediction is made: cohort { index = ... }",
    "follow_up": "say until when outcomes could be seen: cohort { follow_up = ... }",
    "birth": 'declare it: table("patients", birth = "the column", ...)',
    "death": 'declare it: table("patients", death = "the column", ...)',
}

_TYPES = {
    "numeric double float float64 real decimal integer int int64 bigint as.numeric": "number",
    "character chr string str varchar char factor category as.character as.factor": "text",
    "logical bool boolean bit as.logical": "flag",
    "posixct timestamp datetime64 as.posixct": "datetime",
    "as.date": "date",
}

_FUNCTIONS = {
    # Values
    "c": f'{_LIST}; a list of codes is icd10("I50", "I11") or codes("a", "b"), and a term is factor(x)',
    "list seq seq_len range rep arange array": _LIST,
    "is.na is.null is.nan isna isnull isnan is_null": "write missing(x)",
    "complete.cases notna notnull is_not_null": "write !missing(x)",
    "na.omit drop_na dropna": 'write include "Known": !missing(x) in `cohort`, or missing = "complete" in a model',
    "replace_na fillna fill_null ifnull nvl": "write coalesce(x, value)",
    "na_if nullif": "write if_else(x != 999, x), or declare the column as number(na = 999)",
    "ifelse fifelse iif where": "write if_else(condition, yes, no)",
    "case_when fcase switch": "write case(condition ~ value, ..., default = value)",
    "recode case_match fct_recode fct_collapse map": 'write case(x == "a" ~ "A", ..., default = x)',
    "not": "write !(condition)",
    "xor": "write a != b",
    "istrue": "write coalesce(condition, false)",
    "isin is_in is.element match": 'write x in ["a", "b"]',
    "between": "chain the comparisons: low <= x <= high",
    "as.factor as.character ordered categorical": "write factor(x)",
    "relevel fct_relevel": 'write factor(x, ref = "level")',
    "fct_lump fct_lump_min": "write factor(x, min_count = 20)",
    "ntile quantile qcut cut2 findinterval": "write cut(x, [18, 45, 65]), with breaks that you choose beforehand",
    "as.numeric as.double float cast astype": "a flag already counts as 0 or 1; divide a duration by a unit: x / 1d",
    "as.integer int trunc": "a flag already counts as 0 or 1; floor(x) drops a fraction",
    "as.logical bool": "compare it: x == 1",
    "ceiling ceil": "write -floor(-x)",
    "pow power": "write x^2",
    "mod": "for a remainder, write a - b * floor(a / b)",
    "ln": "write log(x)",
    "log10": "write log(x) / log(10)",
    "log2": "write log(x) / log(2)",
    "log1p": "write log(1 + x)",
    "plogis expit": "write 1 / (1 + exp(-x))",
    "qlogis logit": "write log(p / (1 - p))",
    "greatest maximum": "write pmax(a, b), or latest(a, b) for times",
    "least minimum": "write pmin(a, b), or earliest(a, b) for times",
    "rowsums rowmeans": "add the values: a + b",
    "substr substring str_sub left": "prefix(text, n) gives the first n characters",
    "grepl grep str_detect startswith str_starts contains": (
        'write code in starts("E11") for a prefix, or code in words("asthma") for a word'
    ),
    "tolower toupper lower upper": 'list the spellings, as in x in ["f", "F"]; words("f") matches in any case',
    "paste paste0 interaction concat": "write the text out; in a formula, a:b crosses two values",
    # Times
    "as.date as_date ymd dmy mdy to_datetime timestamp as.posixct": (
        "write a date without quotes: 2020-01-31; a column is declared as `date` where its table is named"
    ),
    "sys.date sys.time today now getdate": "write the day, as in 2020-01-31, so that every run gives the same",
    "difftime datediff time_length interval": "subtract, then divide by a unit: (later - earlier) / 1d",
    "days weeks months years hours ddays dyears timedelta dateadd": "write a duration as 12h, 30d, 4w, 6mo or 5y",
    # Tables and streams
    "read.csv read_csv read.table fread readrds read_parquet read_excel read_dta read_sas data.frame tbl": (
        'declare it in `data`: table("file", id = "id", ...), or events("file", id = "id", time = "date", ...)'
    ),
    "file.path here path": 'write the path as one text: "a/b"',
    "merge left_join inner_join": (
        'tables meet by their `id`; for the columns of parent rows, write with = join("file", by = "key")'
    ),
    "length nrow n len size tally": "write count(stream)",
    "exists": "write any(stream)",
    "all": "write !any(stream[!condition])",
    "avg average": "write mean(stream$column)",
    "var variance": "write sd(stream$column)^2",
    "std stdev stddev": "write sd(stream$column)",
    "nunique n_unique uniquen": "write n_distinct(stream$column)",
    "unique drop_duplicates": "write distinct(stream)",
    "head slice_head slice_min": "write first(stream)$column",
    "tail slice_tail slice_max": "write last(stream)$column",
    "arrange sort order sort_values": "events are in order of time already: write first(stream) or last(stream)",
    "filter subset which query": "write the conditions in square brackets: stream[condition, ...]",
    "select pull": "write stream$column",
    "mutate transform assign": "write derive(stream, name = value); a patient's value is a line of `features`",
    "group_by groupby summarise summarize aggregate pivot_wider": (
        "a summary is already of one patient: count(stream); for one per code, count(stream, by = code)"
    ),
    "lag shift cumsum cummax cummin": "write preceding(stream, low = min(value))",
    "rbind bind_rows union": "write a | b",
    "intersect": "write a & b",
    "setdiff": "write a - b",
    # Models
    "glm lrm logisticregression glmer": "write logistic(outcome ~ terms)",
    "coxph cph coxphfitter coxme": "write cox(outcome ~ terms)",
    "csc crr fgr finegray": "write cox(outcome ~ terms), which is cause-specific; there is no Fine-Gray model",
    "survreg psm flexsurvreg": "write cox(outcome ~ terms); there is no parametric survival model",
    "lm ols orm polr multinom": "an outcome is a flag or a time to an event: write logistic(x > 1 ~ terms)",
    "logistf coxphf": "write logistic(outcome ~ terms, penalty = firth()), or the same with cox",
    "glmnet cv.glmnet": "write logistic(outcome ~ terms, penalty = lasso()), or the same with cox",
    "step stepaic fastbw": "there is no stepwise selection: write logistic(outcome ~ terms, penalty = lasso())",
    "randomforest ranger randomforestclassifier": "write random_forest(outcome ~ terms)",
    "xgb.train xgbclassifier gbm lightgbm": "write xgboost(outcome ~ terms)",
    "aregimpute fit.mult.impute": "give the model missing = mice(10)",
    "predict": "leave it out: a run predicts its own rows, and the command `prespec predict` new ones",
    "hist": "write Surv(time, status == 1, competing = status == 2)",
    "ns bs s pspline lsp": "write rcs(x, 4) for a restricted cubic spline",
    "poly pol": "write x + I(x^2), or rcs(x, 4)",
    "tt tmerge survsplit": "a row has one value: predict at several times, with index = each(...) or every(...)",
    "strat": "write strata(x)",
    "cluster frailty": "leave it out: with several rows for a patient, errors are sandwich errors by patient",
    # Validation and analyses
    "validate calibrate boot bootstraps": "write validation { internal = bootstrap(500) }",
    "vfold_cv createfolds traincontrol cross_val_score stratifiedkfold groupkfold": "write kfold(10)",
    "initial_split createdatapartition train_test_split": "write holdout(test = 0.25)",
    "anova lrtest roc.test": "write compare(a, b), which compares their discrimination",
    "varimp vip permutation_importance": "write importance(model)",
    "summary coef confint roc auc concordance cox.zph val.prob dca": (
        "leave it out: the report and tables of a run have the coefficients, checks and performance"
    ),
}

_SEED = "every random choice comes from one seed: study { seed = 1 }"
_COMPARES = {"*": "`=` names an option; to compare, write `==`"}
# By the function, or by a parameter that it has. `*` is any other option.
_OPTIONS = {
    "formula": {
        "data": "leave it out: a model is fitted to the cohort's rows",
        "family link objective": "leave it out: the kind of model and its outcome settle that",
        "x y surv model maxit standardize control verbose n_jobs nthread": "leave it out: it needs no setting",
        "weights case.weights class_weight sample_weight": "leave it out: rows are weighted only for censoring",
        "cluster robust id": "leave it out: with several rows for a patient, errors are sandwich errors by patient",
        "na.action": 'write missing = "complete"',
        "time.inc times": "give the outcome its horizons: time_to(events, at = 5y)",
        "offset": "add the term offset(x)",
        "seed random_state": _SEED,
        "*": "if this is the outcome, write `~` after it",
    },
    "penalty": {"alpha lambda l1_ratio c": "write penalty = lasso(), ridge() or elastic_net(alpha = 0.5)"},
    "lambda": {
        "s": "leave it out: `lambda` is tuned to the least deviance, as lambda.min is",
        "alpha": "write elastic_net(alpha = 0.5): 1 is lasso(), and 0 is ridge()",
    },
    "series": {"na.rm skipna": "leave it out: summaries skip missing values"},
    "values": {"na.rm": "for times, earliest(a, b) and latest(a, b) skip missing ones; else use coalesce(a, b)"},
    "repeats": {
        "strata stratify shuffle": "leave it out: splits are random and stratified",
        "seed random_state": _SEED,
    },
    "mice": {"maxit method data": "leave it out: there are 10 rounds of predictive mean matching", "seed": _SEED},
    "cut": {"right include.lowest labels": "leave it out: bands are closed on the left; case(...) gives any others"},
    "factor": {"labels": 'write case(x == "a" ~ "A", x == "b" ~ "B")', "ordered": "leave it out"},
    "log": {"base": "write log(x) / log(2)"},
    "rcs": {"df": "write rcs(x, 4) for 3 degrees of freedom: the knots are one more"},
    "condition": _COMPARES,
    "held_out": _COMPARES,
    "event": _COMPARES,
    "branches": _COMPARES,
}
# By the option's name here.
_RENAMED = {
    "train_on": "subset",
    "ties": "method",
    "folds": "nfolds nfold k v n_splits cv number",
    "resamples": "b r times n_boot",
    "test": "test_size testfraction",
    "n_estimators": "nrounds ntree num.trees trees",
    "learning_rate": "eta",
    "reg_alpha": "alpha",
    "reg_lambda": "lambda",
    "max_features": "mtry",
    "min_samples_leaf": "nodesize",
    "event": "status",
    "at": "times horizon time.inc",
    "na": "na.strings na_values",
    "n": "nk parms",
    "yes": "true",
    "no": "false",
}

# By the function, or by a parameter that it has.
_TOO_MANY = {
    "min": "for the least of several values, write pmin(a, b) or earliest(a, b)",
    "max": "for the greatest of several values, write pmax(a, b) or latest(a, b)",
    "sum mean": "to add several values, write a + b",
    "any count": "conditions go inside the square brackets: any(stream[a, b])",
    "log": "for another base, write log(x) / log(2)",
    "surv": "there is no start and stop: for a prediction at several times, write index = each(...) or every(...)",
    "formula": "join terms with `+`, and leave out the data: a model is fitted to the cohort's rows",
}
# By the parameter, for a value that it does not take.
_VALUES = {
    "penalty": "write lasso() for L1, ridge() for L2, or elastic_net(alpha = 0.5)",
    "lambda": "give a number, or leave it out: it is then tuned to the least deviance, as lambda.min is",
    "missing": 'to drop such rows, as R does, write "complete"',
    "resamples folds": "give the number first; a plan applies to every model, unless it has models = [...]",
}
# By the function, for a list where it takes one value.
_LISTS = {
    "rcs": "for the places of the knots, write rcs(x, knots = [...])",
    "xgboost random_forest mlp lstm lasso ridge elastic_net": "to choose among several values, write tune([a, b])",
}


def for_name(name: str, known: Collection[str]) -> str:
    """The repair for a name that is not defined, or nothing."""
    owner, _, member = name.partition(".")
    if member and owner in known:
        return f"a column is taken with `$`: write {owner}${member}"
    own = next((f"write `{other}`" for other in known if other.lower() == name.lower()), "")
    return own or _found(_NAMES, member if owner in _PACKAGES else name) or did_you_mean(name, known)


def for_function(name: str, known: Collection[str]) -> str:
    """`np.log` and `x.isna` are looked up by their last part too."""
    for spelling in (name, name.rpartition(".")[2]):
        own = next((f"write {function}(...)" for function in known if function.lower() == spelling.lower()), "")
        if hint := _found(_FUNCTIONS, spelling) or own:
            return hint
    return did_you_mean(name, known) or "the manual lists every function"


def for_option(name: str, function: str, parameters: Collection[str]) -> str:
    renamed = (f"write `{own} =`" for own in parameters if name.lower() in _RENAMED.get(own, "").split())
    tables = [_OPTIONS[key] for key in (function, *parameters) if key in _OPTIONS]
    hints = [*renamed, *(_found(table, name) for table in tables), did_you_mean(name, parameters)]
    return next(filter(None, [*hints, *(table.get("*") for table in tables)]), "")


def for_too_many(function: str, parameters: Collection[str]) -> str:
    return next(filter(None, (_found(_TOO_MANY, key) for key in (function, *parameters))), "")


def for_value(function: str, parameter: str, is_list: bool) -> str:
    return (is_list and _found(_LISTS, function)) or _found(_VALUES, parameter)


def for_type(name: str) -> str:
    """The type here of a column that has this type elsewhere, or nothing."""
    return _found(_TYPES, name)


def _found(table: dict[str, str], name: str) -> str:
    return next((hint for spellings, hint in table.items() if name.lower() in spellings.split()), "")
