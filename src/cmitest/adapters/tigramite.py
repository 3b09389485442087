"""For tigramite's PCMCI, PCMCI+, LPCMCI and bootstrap: a stand-in for its `CMIknn`.

It only answers the calls that those algorithms make, and shares no code with tigramite.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cmitest._api import Field, Question, fields_of_arrays, read_field
from cmitest._core import InputError
from cmitest._core.options import check_choice, check_count
from cmitest._core.procedure import measure
from cmitest.adapters._asker import Asker

Nodes = list[tuple[int, int]]  # (variable, -lag)

SELECTION_K = 10  # few enough neighbours to estimate, not merely to test


class _Default(int):
    """A number that the user did not choose."""


_SIG_SAMPLES = _Default(500)


class CMIknn:
    """Takes the stock class's arguments, and `CMITest`'s options beside them.

    Unless `sig_samples` is set, it is raised to what the level needs. Where both variables are
    autocorrelated given the conditions, blocks are shuffled: of `sig_blocklength`, or of a fitted length.
    """

    measure = "cmi_knn"
    two_sided = False
    recycle_residuals = False
    confidence = None

    def __init__(
        self,
        knn: float = 0.2,
        shuffle_neighbors: int = 5,
        significance: str = "shuffle_test",
        transform: str = "ranks",
        workers: int = -1,
        model_selection_folds: int = 3,
        null_fit: None = None,
        permute: str = "Y",
        *,
        seed: Any = 42,
        mask_type: str | None = None,
        sig_samples: int = _SIG_SAMPLES,
        sig_blocklength: int | None = None,
        confidence: None = None,
        recycle_residuals: bool = False,
        verbosity: int = 0,
        **options: Any,
    ) -> None:
        unsupported = {
            "model_selection_folds": model_selection_folds != 3,
            "null_fit": null_fit,
            "confidence": confidence,
            "recycle_residuals": recycle_residuals,
        }
        for name in filter(unsupported.get, unsupported):
            raise InputError(f"The argument {name!r} is not supported. Leave it at its default.")
        check_choice("significance", significance, ("shuffle_test", "fixed_thres"))
        check_choice("permute", permute, ("X", "Y"))
        if "categorical" in options:
            raise InputError(
                "The argument 'categorical' is not supported here. Set data_type on tigramite's DataFrame."
            )
        stock = {"k": knn, "n_shuffle_nbrs": shuffle_neighbors, "n_jobs": workers, "random_seed": seed}
        stock |= {"transform": "rank" if transform == "ranks" else transform, "shuffle": "blocks"}
        if not isinstance(sig_samples, _Default):
            stock["n_shuffle"] = sig_samples
        self._asker = Asker(stock | options, int(_SIG_SAMPLES))
        if sig_blocklength is not None:
            check_count("sig_blocklength", sig_blocklength, 1)
            self._asker.options = replace(self._asker.options, block_length=sig_blocklength)
        self.significance, self.permute, self.verbosity = significance, permute, verbosity
        self.dataframe: Any = None
        self.set_mask_type(mask_type)

    def set_dataframe(self, dataframe: Any) -> None:
        self.dataframe = dataframe

    def set_mask_type(self, mask_type: str | None) -> None:
        if mask_type is not None and not (mask_type and set(mask_type) <= set("xyz")):
            raise InputError(f"mask_type must be None or made of the letters x, y and z; got {mask_type!r}.")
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
        """The value and the p-value; and, given a level or threshold, whether X and Y are dependent."""
        simultaneous = not any(lag for _, lag in (*X, *Y))  # only then can the mirror image be asked
        return self._decide(self._question(X, Y, Z, tau_max, cut_off), alpha_or_thres, simultaneous)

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
        """As `run_test`, on arrays whose rows are samples."""
        flags = {"x": x_type, "y": y_type, "z": z_type}
        discrete = [
            f"{role}[{i}]"
            for role, flag in flags.items()
            if flag is not None
            for i in np.flatnonzero(np.all(flag, axis=0))
        ]
        return self._decide(fields_of_arrays(x, y, z, discrete), alpha_or_thres, True)

    def get_measure(self, X: Nodes, Y: Nodes, Z: Nodes | None = None, tau_max: int = 0) -> float:
        return self._measure(self._question(X, Y, Z, tau_max))

    def get_confidence(self, X: Nodes, Y: Nodes, Z: Nodes | None = None, tau_max: int = 0) -> None:
        return None

    def get_model_selection_criterion(self, j: int, parents: Nodes, tau_max: int = 0) -> float:
        """Minus what the parents tell of variable j. Needless parents lower the estimate, so they lose."""
        if not parents:
            return 0.0
        # The parents go in as Z, so that a mask treats them as conditions.
        question = self._question([(j, 0)], [(j, 0)], parents, tau_max)
        k = min(SELECTION_K, len(question.y[0].values) - 1)
        return -self._measure(Question(question.z, question.y, ()), k=k)

    def _question(
        self, X: Nodes, Y: Nodes, Z: Nodes | None, tau_max: int, cut_off: str = "2xtau_max"
    ) -> Question[Field]:
        if self.dataframe is None:
            raise InputError("There is no data yet. Pass the test to PCMCI, or call set_dataframe.")
        array, roles, nodes, flags = self.dataframe.construct_array(
            X, Y, Z or [], tau_max, mask_type=self.mask_type, cut_off=cut_off, return_cleaned_xyz=True
        )
        fields: tuple[list[Field], ...] = ([], [], [])
        for i, node in enumerate(node for role in nodes for node in role):
            fields[roles[i]].append(read_field(node, array[i], flags is not None and bool(flags[i].all())))
        return Question(*map(tuple, fields))

    def _measure(self, question: Question[Field], **changes: Any) -> float:
        asker = self._asker
        return measure(question, asker.context(replace(asker.options, **changes)))

    def _decide(self, question: Question[Field], level: float | None, either_way: bool) -> tuple[Any, ...]:
        if self.significance == "fixed_thres":
            if level is None:
                raise InputError("significance='fixed_thres' needs a threshold: pass it as pc_alpha or alpha_level.")
            value = self._measure(question)
            return value, float(value < level), bool(value >= level)
        if self.permute == "Y":
            question = Question(question.y, question.x, question.z)
        value, pvalue = self._asker.ask(question, level, either_way)
        return (value, pvalue) if level is None else (value, pvalue, bool(pvalue <= level))
