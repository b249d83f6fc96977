"""What scikit-learn asks of a fitted classifier. `symclass predict` does not import it."""

from abc import ABC, abstractmethod
from typing import Any, NoReturn

import numpy as np
import pandas as pd


class FittedClassifier(ABC):
    classes: list[Any]

    @abstractmethod
    def predict(self, table: Any) -> np.ndarray: ...

    @property
    def _label_array(self) -> np.ndarray:
        mixed = len(set(map(type, self.classes))) > 1  # Or pandas would make 1 a float beside 2.5.
        return pd.Series(self.classes, dtype=object if mixed else None).to_numpy()

    @property
    def classes_(self) -> np.ndarray:
        """The labels, in the order of `predict_proba`."""
        if sorted(self.classes) != self.classes:
            raise ValueError(
                f"scikit-learn's metrics need sorted classes, and this model has {self.classes}: "
                "run `select` again."
            )
        return self._label_array

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows whose label it predicts."""
        return float(np.average(self.predict(X) == np.ravel(y), weights=sample_weight))

    def fit(self, X: Any, y: Any = None) -> NoReturn:
        """Refused. To do nothing would let a cross-validation score rows that it has seen."""
        raise TypeError("A selected model cannot be fitted again; call `symclass.select`.")

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        inputs = InputTags(allow_nan=True, string=True, categorical=True)
        return Tags(
            "classifier", TargetTags(True), classifier_tags=ClassifierTags(), input_tags=inputs
        )
