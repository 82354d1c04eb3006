"""Machine learning: kinds of model, and what reduces their inputs."""

from typing import TYPE_CHECKING, Annotated, Any

from ...dsl import syntax
from ..plan import Constant, FlagOutcome, Outcome, Step, Type
from .kinds import choice, number, several
from .models import kind_of_model
from .options import missing_option
from .table import Kind, Site, function
from .traits import Traits
from .tuning import alternatives, option, tunable

if TYPE_CHECKING:
    from ..scope import Scope

_COUNT = number(1, 1_000_000, whole=True)
_SHARE = number(0, 1)
_SIZE = number(0)
_RATE = number(0, open_=True)
_ACTIVATION = choice("relu", "tanh", "sigmoid", "linear")
_LAYERS = several(number(1, 10_000, whole=True))


def _word_or_amount(*words: str) -> Kind:
    """As scikit-learn reads it: up to 1 a share, and above that a count."""

    def read(scope: "Scope", expression: syntax.Expression) -> str | float:
        meaning = scope.meaning(expression)
        if words and isinstance(meaning, Constant) and meaning.type is Type.TEXT:
            return choice(*words).read(scope, expression)
        size = _RATE.read(scope, expression)
        return size if size <= 1 else _COUNT.read(scope, expression)

    return Kind(" or ".join([*(f'"{word}"' for word in words), "a share up to 1", "a count"]), read)


kind_of_model(
    "xgboost",
    "gradient-boosted trees (XGBoost)",
    "Gradient-boosted trees, with XGBoost's own options and defaults. It takes missing values as they are.",
    Outcome,
    [
        option("n_estimators", _COUNT, 100),
        option("max_depth", number(1, 64, whole=True), 6),
        option("learning_rate", _RATE, 0.3),
        option("min_child_weight", _SIZE, 1.0),
        *(option(name, _SHARE, 1.0) for name in ("subsample", "colsample_bytree", "colsample_bylevel")),
        *(option(name, _SIZE, 0.0) for name in ("gamma", "reg_alpha", "max_delta_step")),
        option("reg_lambda", _SIZE, 1.0),
        option("scale_pos_weight", _RATE, 1.0),
        option("max_bin", number(2, 65_536, whole=True), 256),
        missing_option("keep"),
    ],
    Traits(
        "Boosted trees have XGBoost's default settings unless stated.",
        flexible=True,
        every_category=True,
        trees=True,
        attributions=True,
        libraries=("xgboost",),
    ),
)
kind_of_model(
    "random_forest",
    "a random forest",
    "A random forest, for a flag outcome, with scikit-learn's own options and defaults.",
    FlagOutcome,
    [
        option("n_estimators", _COUNT, 100),
        option("max_depth", _COUNT),
        option("min_samples_split", number(2, whole=True), 2),
        option("min_samples_leaf", _COUNT, 1),
        option("max_features", _word_or_amount("sqrt", "log2"), "sqrt"),
        option("max_samples", _word_or_amount()),
        option("max_leaf_nodes", number(2, whole=True)),
        option("criterion", choice("gini", "entropy"), "gini"),
    ],
    Traits(
        "A random forest has scikit-learn's default settings unless stated, and its risk is the mean of its trees'.",
        flexible=True,
        every_category=True,
        trees=True,
        attributions=True,
        libraries=("sklearn",),
    ),
)
kind_of_model(
    "naive_bayes",
    "a naive Bayes classifier",
    """For a flag outcome. `"odds"` sums the log odds ratios of the features that are present, which is a ranking unless
    it is calibrated. `"gaussian"` takes each column to be normal within each class.""",
    FlagOutcome,
    [option("kind", choice("odds", "gaussian"), "odds")],
    Traits(
        {
            "odds": "The score of a naive Bayes classifier is the sum of the log odds ratios, each estimated on its "
            "own, of the features that are present.",
            "gaussian": "Gaussian naive Bayes takes the columns to be independent and normal within each class.",
        },
        additive=True,
        every_category=True,
        attributions=True,
        ranks=lambda options: "odds" in alternatives(options["kind"]),
    ),
)
kind_of_model(
    "isolation_forest",
    "an isolation forest",
    "Ranks rows by how unusual they are. It never sees the outcome.",
    Outcome,
    [
        option("n_estimators", _COUNT, 100),
        option("max_samples", _word_or_amount(), 256),
        option("max_features", _word_or_amount(), 1.0),
    ],
    Traits(
        "An isolation forest ranks by how few random splits set a row apart, and never sees the outcome.",
        flexible=True,
        every_category=True,
        ranks=lambda _options: True,
        libraries=("sklearn",),
    ),
)

_TRAINING = (
    option("epochs", _COUNT, 20),
    option("batch_size", _COUNT, 256),
    option("optimizer", choice("adam", "adadelta", "rmsprop", "sgd"), "adam"),
    option("learning_rate", _RATE),
)
_DROPOUT = option("dropout", number(0, 0.95), 0.0)
kind_of_model(
    "mlp",
    "a multilayer perceptron",
    "A feed-forward network for a flag outcome, with one `activation` or one a layer. Needs the extra `neural`.",
    FlagOutcome,
    [option("hidden", _LAYERS, (32,)), option("activation", several(_ACTIVATION), ("relu",)), _DROPOUT, *_TRAINING],
    Traits(
        "A multilayer perceptron is trained on mini-batches, from seeded random weights, for a fixed number of epochs.",
        flexible=True,
        every_category=True,
        libraries=("jax", "keras"),
    ),
)
kind_of_model(
    "lstm",
    "a long short-term memory network over a patient's latest {steps} rows",
    "A recurrent network, for a flag outcome, that reads a patient's last `steps` rows. It needs the extra `neural`.",
    FlagOutcome,
    [
        option("steps", number(1, 1000, whole=True), 12),
        option("hidden", _LAYERS, (32,)),
        option("activation", several(_ACTIVATION), ("tanh",)),
        _DROPOUT,
        *_TRAINING,
    ],
    Traits(
        "A long short-term memory network reads a patient's rows in order of time, up to the one that it predicts.",
        flexible=True,
        every_category=True,
        sequential=True,
        libraries=("jax", "keras"),
    ),
)


@function(
    "the code of an autoencoder",
    options=(
        option("hidden", _LAYERS, (10,)),
        option("activation", several(_ACTIVATION), ("relu",)),
        option("l1", _SIZE, 0.0),
        option("output", choice("linear", "sigmoid"), "linear"),
        option("loss", choice("squared_error", "cross_entropy"), "squared_error"),
        *_TRAINING,
    ),
)
def autoencoder(site: Site, **options: Any) -> Step:
    """For `reduce`: the last of the `hidden` layers of a network that learns to give back its input. `l1` penalises
    that layer's activity. It needs the extra `neural`."""
    if options["loss"] == "cross_entropy" and options["output"] == "linear":
        raise site.refusal("cross-entropy needs outputs between 0 and 1", 'add output = "sigmoid"')
    return Step(kind="autoencoder", options=options)


@function("the first {n} principal components")
def pca(site: Site, n: Annotated[int | Step, tunable(_COUNT)]) -> Step:
    """For `reduce`: the leading principal components of the standardised columns."""
    return Step(kind="pca", options={"n": n})
