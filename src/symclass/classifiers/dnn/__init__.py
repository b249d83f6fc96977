"""DNNClf, the deep neural network that the paper compares with."""

from symclass.classifiers.dnn.estimator import DNNClf

__all__ = ["DNNClf"]
