"""SMT's kriging as a scikit-learn regressor. It needs the extra `peers`."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from smt.surrogate_models import KRG

from surrogate_core.core.arrays import Array
from surrogate_core.core.errors import SettingError, require_choice


class SMTKriging(RegressorMixin, BaseEstimator):
    """SMT's KRG with its defaults, which include ten starts. The settings are those of KRG."""

    def __init__(self, corr: str = "squar_exp", eval_noise: bool = False) -> None:
        self.corr = corr
        self.eval_noise = eval_noise

    def check_settings(self) -> None:
        require_choice("corr", self.corr, ["squar_exp", "abs_exp", "matern32", "matern52"])
        if not isinstance(self.eval_noise, bool):
            raise SettingError("eval_noise", f"must be true or false, not {self.eval_noise!r}.")

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.check_settings()
        # Its default optimiser cannot estimate noise; it would warn, and take this one.
        noise = {"eval_noise": True, "hyper_opt": "Cobyla"} if self.eval_noise else {}
        self.model_ = KRG(corr=self.corr, print_global=False, **noise)
        self.model_.set_training_values(np.asarray(X, float), np.asarray(y, float))
        self.model_.train()
        return self

    def predict(self, X: ArrayLike) -> Array:
        return self.model_.predict_values(np.asarray(X, float)).ravel()
