"""Support vector regression with a radial kernel."""

import numpy as np
from sklearn import svm
from sklearn.metrics.pairwise import rbf_kernel

from fluxml.models.base import Count, Examples, Model, Monitor, NonNegative, Positive

KERNEL_ROWS = 256


class Svr(Model):
    """The exact solver's time grows faster than rows², so it gets a sample of at most `max_rows`."""

    C: Positive = 1.0
    epsilon: NonNegative = 0.1
    gamma: Positive | None = None  # None: 1 / (inputs × their variance)
    max_rows: Count = 8000

    def learn(self, train: Examples, validation: Examples | None, monitor: Monitor | None) -> None:
        rows = np.sort(np.random.default_rng(self.random_state).permutation(len(train.y))[: self.max_rows])
        self.gamma_ = self.gamma or float(1 / (train.x.shape[1] * (train.x.var() or 1)))
        fitted = svm.SVR(C=self.C, epsilon=self.epsilon, gamma=self.gamma_).fit(train.x[rows], train.y[rows])
        self.support_ = fitted.support_vectors_
        self.coef_ = fitted.dual_coef_[0]
        self.intercept_ = fitted.intercept_

    def infer(self, x: np.ndarray) -> np.ndarray:
        if not len(self.support_):
            return np.repeat(self.intercept_, len(x))
        pieces = np.array_split(x, 1 + len(x) // KERNEL_ROWS)
        sums = [rbf_kernel(piece, self.support_, self.gamma_) @ self.coef_ for piece in pieces]
        return np.concatenate(sums) + self.intercept_
