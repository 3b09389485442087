"""For tigramite's PCMCI, PCMCI+, LPCMCI and bootstrap: a stand-in for its `CMIknn`.

It answers the same calls, and shares no code with tigramite.
"""

from collections.abc import Callable
from dataclasses import replace
from numbers import Real
from operator import methodcaller
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cmitest._api import Field, Question
from cmitest._core import InputError
from cmitest._core.context import Context
from cmitest._core.options import check_choice, check_count, definite_seed
from cmitest._core.procedure import answer, measure
from cmitest._core.result import CMIResult
from cmitest._core.size import estimate_size
from cmitest.adapters._asker import Asker
from cmitest.adapters._tigramite_arrays import raw_question, stacked_question
from cmitest.adapters._tigramite_panel import as_panel

Nodes = list[tuple[int, int]]  # (variable, -lag)
Construct = Callable[[Any], Any]  # makes a question's array from a frame

SELECTION_K = 10  # few enough neighbours to estimate, not merely to test

# The attributes that a user may set at any time, and those of which only one value is supported.
_SETTINGS = ["knn", "shuffle_neighbors", "significance", "transform", "workers", "permute"]
_SETTINGS += ["mask_type", "sig_samples", "sig_blocklength"]
_FIXED = {"model_selection_folds": 3, "null_fit": None, "conf_blocklength": None, "recycle_residuals": None}
# `CMITest`'s options that describe rows, and what to do in their place.
_IN_THE_FRAME = {
    "groups": "Give its DataFrame a data set for each group, with analysis_mode='multiple'.",
    "time": "Sort the rows of its DataFrame by time.",
    "counts": "Give its DataFrame one row for each time step.",
}


class CMIknn:
    """The test, with the arguments and methods of tigramite's class of this name.

    The arguments other than `seed` and `**options` are also attributes, which may be set between tests.
    `model_selection_folds`, `null_fit`, `fixed_thres`, `conf_blocklength` and `recycle_residuals` take only their
    defaults.

    Parameters
    ----------
    knn
        Neighbours in the estimate: a fraction of the rows if below 1, otherwise a count.
    shuffle_neighbors
        The fewest rows, itself included, among which a row takes its shuffled value.
    significance
        "shuffle_test", or "fixed_thres" to compare the estimate with the threshold given in place of a level.
    transform
        "ranks", "uniform" or "standardize". None and False, which turn ranks off, mean "standardize".
    workers
        Threads. -1 is all cores.
    permute
        "X" or "Y": the side that `shuffle="local"` shuffles in a lagged link.
    seed
        Makes the answers repeatable.
    mask_type
        The roles to which the frame's mask applies, such as "y" or "xyz". None ignores the mask.
    sig_samples
        Local shuffles. None is `CMITest`'s number, since the p-value has no floor.
    sig_blocklength
        The steps in a block, where blocks are taken as independent; 1 for independent rows. None needs no length.
    confidence
        "bootstrap" or "analytic": both make `get_confidence` give the interval of [`effect_size`][cmitest.effect_size].
    conf_lev
        Its confidence level.
    conf_samples
        It has no effect, since the interval draws no samples.
    verbosity
        Above 0, the settings are printed.
    **options
        Further options of [`CMITest`][cmitest.CMITest], but for `categorical`, `groups`, `time` and `counts`:
        the frame describes its own columns and rows. `shuffle` defaults to "blocks".

    Examples
    --------
    >>> import numpy as np
    >>> from tigramite.data_processing import DataFrame
    >>> from tigramite.pcmci import PCMCI
    >>> from cmitest.adapters.tigramite import CMIknn
    >>> series = np.random.default_rng(0).normal(size=(300, 2))
    >>> series[1:, 1] += series[:-1, 0] ** 2
    >>> results = PCMCI(DataFrame(series), CMIknn()).run_pcmci(tau_max=1, pc_alpha=0.05)
    >>> print(results["graph"][0, 1, 1])
    -->
    """

    measure = "cmi_knn"
    two_sided = False
    residual_based = False

    def __init__(
        self,
        knn: float = 0.2,
        shuffle_neighbors: int = 5,
        significance: str = "shuffle_test",
        transform: str | bool | None = "ranks",
        workers: int = -1,
        model_selection_folds: int = 3,
        null_fit: None = None,
        permute: str = "Y",
        *,
        seed: Any = 42,
        mask_type: str | None = None,
        fixed_thres: None = None,
        sig_samples: int | None = None,
        sig_blocklength: int | None = None,
        confidence: str | None = None,
        conf_lev: float = 0.9,
        conf_samples: int = 100,
        conf_blocklength: None = None,
        recycle_residuals: bool = False,
        verbosity: int = 0,
        **options: Any,
    ) -> None:
        if "categorical" in options:
            raise InputError(
                "The argument 'categorical' is not supported here. Set data_type on tigramite's DataFrame."
            )
        for option, remedy in _IN_THE_FRAME.items():
            if options.get(option) is not None:
                raise InputError(
                    f"The argument {option!r} is not supported here, since tigramite lags and drops rows. {remedy}",
                    option,
                )
        self.knn = options.pop("k", knn)
        self.shuffle_neighbors = options.pop("n_shuffle_nbrs", shuffle_neighbors)
        self.workers = options.pop("n_jobs", workers)
        self.sig_samples = options.pop("n_shuffle", sig_samples)
        self.significance, self.transform, self.permute = significance, transform, permute
        self.mask_type, self.sig_blocklength, self.verbosity = mask_type, sig_blocklength, verbosity
        self.model_selection_folds, self.null_fit, self.fixed_thres = model_selection_folds, null_fit, fixed_thres
        self.confidence, self.conf_lev, self.conf_samples = confidence, conf_lev, conf_samples
        self.conf_blocklength, self.recycle_residuals = conf_blocklength, recycle_residuals
        self.dataframe: Any = None
        self._options = {"shuffle": "blocks", **options, "random_seed": definite_seed(options.get("random_seed", seed))}
        self._built: tuple[str, Asker] | None = None
        self._asker()  # a bad argument fails here, not mid-search
        if verbosity > 0:
            self.print_info()

    def print_info(self) -> None:
        """Print the settings."""
        print(f"cmitest's {self.measure}", *(f"  {name} = {getattr(self, name)}" for name in _SETTINGS), sep="\n")

    def set_dataframe(self, dataframe: Any) -> None:
        """Take the tigramite `DataFrame` that nodes refer to. The searches call this themselves."""
        self.dataframe = dataframe
        self._check_mask()

    def set_mask_type(self, mask_type: str | None) -> None:
        """Choose the roles to which the frame's mask applies."""
        _check_mask_type(mask_type)
        self.mask_type = mask_type

    def run_test(
        self,
        X: Nodes,
        Y: Nodes,
        Z: Nodes | None = None,
        tau_max: int = 0,
        cut_off: str = "2xtau_max",
        alpha_or_thres: float | None = None,
    ) -> tuple[Any, ...]:
        """Test nodes of the frame.

        Parameters
        ----------
        X, Y
            A list of `(variable, -lag)`.
        Z
            The conditions, in the same form.
        tau_max
            The largest lag of the search.
        cut_off
            Which of the first time steps are left out, as in the frame's `construct_array`.
        alpha_or_thres
            The level, or the threshold under `significance="fixed_thres"`.

        Returns
        -------
        tuple
            The estimate and the p-value; and, given `alpha_or_thres`, whether X and Y are dependent.
        """
        simultaneous = not any(lag for _, lag in (*X, *Y))  # only then can the mirror image be asked
        construct = self._construction(X, Y, Z, tau_max, cut_off)
        return self._decide(self._question(construct), alpha_or_thres, simultaneous, construct)

    def run_test_raw(
        self,
        x: ArrayLike,
        y: ArrayLike,
        z: ArrayLike | None = None,
        x_type: Any = None,
        y_type: Any = None,
        z_type: Any = None,
        alpha_or_thres: float | None = None,
    ) -> tuple[Any, ...]:
        """As `run_test`, on arrays whose rows are samples. The types have the same shapes, with 1 for discrete."""
        return self._decide(raw_question((x, y, z), (x_type, y_type, z_type)), alpha_or_thres, True)

    def get_measure(self, X: Nodes, Y: Nodes, Z: Nodes | None = None, tau_max: int = 0, data_type: Any = None) -> float:
        """The estimate alone, for nodes of the frame."""
        _refuse_data_type(data_type)
        return self._measure(self._question(self._construction(X, Y, Z, tau_max)))

    def get_dependence_measure(self, array: ArrayLike, xyz: ArrayLike, data_type: Any = None) -> float:
        """The estimate alone, for an array whose rows `xyz` marks as variables of X (0), Y (1) and Z (2)."""
        return self._measure(stacked_question(array, xyz, data_type))

    def get_dependence_measure_raw(
        self,
        x: ArrayLike,
        y: ArrayLike,
        z: ArrayLike | None = None,
        x_type: Any = None,
        y_type: Any = None,
        z_type: Any = None,
    ) -> float:
        """The estimate alone, for the arguments of `run_test_raw`."""
        return self._measure(raw_question((x, y, z), (x_type, y_type, z_type)))

    def get_shuffle_significance(
        self, array: ArrayLike, xyz: ArrayLike, value: float, return_null_dist: bool = False, data_type: Any = None
    ) -> float | tuple[float, np.ndarray]:
        """The p-value for the arguments of `get_dependence_measure`. It follows from the array, not from `value`."""
        result = self._test(stacked_question(array, xyz, data_type), None, True)
        return (result.pvalue, result.null_distribution) if return_null_dist else result.pvalue

    def get_confidence(
        self, X: Nodes, Y: Nodes, Z: Nodes | None = None, tau_max: int = 0, data_type: Any = None
    ) -> tuple[float, float] | None:
        """The interval of `effect_size` for nodes of the frame, or None if `confidence` is off.

        It is an interval for the true CMI, so the value that `run_test` gives, which is biased, can lie outside it.
        """
        if not self.confidence:
            return None
        _refuse_data_type(data_type)
        construct = self._construction(X, Y, Z, tau_max)
        question, context = as_panel(self._question(construct), self._asker().context(), self.dataframe, construct)
        size = estimate_size(question, context, self.conf_lev)
        return size.low, size.high

    def get_model_selection_criterion(self, j: int, parents: Nodes, tau_max: int = 0) -> float:
        """Minus what the parents tell of variable j. Needless parents lower the estimate, so they lose."""
        if not parents:
            return 0.0
        # The parents go in as Z, so that a mask treats them as conditions.
        question = self._question(self._construction([(j, 0)], [(j, 0)], parents, tau_max))
        k = min(SELECTION_K, len(question.y[0].values) - 1)
        return -self._measure(Question(question.z, question.y, ()), k=k)

    def _asker(self) -> Asker:
        """The asker for the attributes as they stand. It is kept, with its cache, until one of them changes."""
        for name, supported in _FIXED.items():
            if (getattr(self, name) or None) != supported:
                raise InputError(f"The argument {name!r} is not supported. Leave it at its default.")
        if self.fixed_thres is not None:
            raise InputError("fixed_thres must be None. Pass the threshold as pc_alpha or alpha_level.")
        check_choice("confidence", self.confidence or None, (None, "bootstrap", "analytic"))
        if not isinstance(self.conf_lev, Real) or not 0 < self.conf_lev < 1:
            raise InputError(f"conf_lev must lie between 0 and 1, as 0.9 does; got {self.conf_lev!r}.")
        settings = repr([getattr(self, name) for name in _SETTINGS])
        if self._built is None or self._built[0] != settings:
            self._built = settings, self._new_asker()
        return self._built[1]

    def _new_asker(self) -> Asker:
        check_choice("significance", self.significance, ("shuffle_test", "fixed_thres"))
        check_choice("permute", self.permute, ("X", "Y"))
        _check_mask_type(self.mask_type)
        options = {"k": self.knn, "n_shuffle_nbrs": self.shuffle_neighbors, "n_jobs": self.workers, **self._options}
        options["transform"] = "rank" if self.transform == "ranks" else self.transform or "standardize"
        if self.sig_samples is not None:
            options["n_shuffle"] = self.sig_samples
        asker = Asker(options)
        if self.sig_blocklength is not None:
            check_count("sig_blocklength", self.sig_blocklength, 1)
            asker.options = replace(asker.options, block_length=self.sig_blocklength)
        return asker

    def _check_mask(self) -> None:
        if self.mask_type is not None and self.dataframe.mask is None:
            raise InputError(
                f"mask_type is {self.mask_type!r}, but the DataFrame has no mask. Give it one, or leave mask_type out."
            )

    def _construction(self, X: Nodes, Y: Nodes, Z: Nodes | None, tau_max: int, cut_off: str = "2xtau_max") -> Construct:
        settings = {"mask_type": self.mask_type, "cut_off": cut_off, "return_cleaned_xyz": True}
        return methodcaller("construct_array", X, Y, Z or [], tau_max, **settings)

    def _question(self, construct: Construct) -> Question[Field]:
        if self.dataframe is None:
            raise InputError("There is no data yet. Pass the test to PCMCI, or call set_dataframe.")
        self._check_mask()
        array, roles, nodes, flags = construct(self.dataframe)
        return stacked_question(array, roles, flags, (node for role in nodes for node in role))

    def _measure(self, question: Question[Field], **changes: Any) -> float:
        return measure(question, _changed(self._asker().context(), **changes))

    def _test(
        self, question: Question[Field], level: float | None, either_way: bool, construct: Construct | None = None
    ) -> CMIResult:
        if self.permute == "Y":
            question = Question(question.y, question.x, question.z)
        asker = self._asker()
        context = asker.context(level)  # not checked, since pc_alpha=None tries levels that the user never chose
        if construct:
            question, context = as_panel(question, context, self.dataframe, construct)
        result = answer(question, context, either_way, described=False)
        asker.heed(result._finding)
        return result

    def _decide(
        self, question: Question[Field], level: float | None, either_way: bool, construct: Construct | None = None
    ) -> tuple[Any, ...]:
        if self.significance == "fixed_thres":
            if level is None:
                raise InputError("significance='fixed_thres' needs a threshold: pass it as pc_alpha or alpha_level.")
            value = self._measure(question)
            return value, float(value < level), bool(value >= level)
        value, pvalue = self._test(question, level, either_way, construct)
        return (value, pvalue) if level is None else (value, pvalue, bool(pvalue <= level))


def _changed(context: Context, **options: Any) -> Context:
    return replace(context, options=replace(context.options, **options))


def _refuse_data_type(data_type: Any) -> None:
    if data_type is not None:
        raise InputError("The argument 'data_type' is not supported here. Set it on tigramite's DataFrame.")


def _check_mask_type(mask_type: Any) -> None:
    if mask_type is not None and not (isinstance(mask_type, str | list | tuple) and set(mask_type) <= set("xyz")):
        raise InputError(f"mask_type must be None or made of the letters x, y and z; got {mask_type!r}.")
