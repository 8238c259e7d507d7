"""SciPy and scikit-learn on a device's tensors: SCIPY_ARRAY_API=1 python other_libraries.py DEVICE"""

import sys

import numpy as np
import sklearn
from scipy import cluster, fft, integrate, special, stats
from sklearn import decomposition, discriminant_analysis, linear_model, metrics, preprocessing

import kernelry as kr

CALLS = {
    "softmax": lambda x, y: special.softmax(x, axis=1),
    "logsumexp": lambda x, y: special.logsumexp(x, axis=0),
    "rfft": lambda x, y: fft.rfft(x, axis=0),
    "zscore": lambda x, y: stats.zscore(x),
    "skew": lambda x, y: stats.skew(x),
    "trapezoid": lambda x, y: integrate.trapezoid(x, axis=0),
    "whiten": lambda x, y: cluster.vq.whiten(x),
    "MinMaxScaler": lambda x, y: preprocessing.MinMaxScaler().fit_transform(x),
    "normalize": lambda x, y: preprocessing.normalize(x),
    "PCA": lambda x, y: decomposition.PCA(2, svd_solver="full").fit_transform(x),
    "Ridge": lambda x, y: linear_model.Ridge(solver="svd").fit(x, x[:, 0] * 2).predict(x),
    "LinearDiscriminantAnalysis": lambda x, y: (
        discriminant_analysis.LinearDiscriminantAnalysis().fit(x, y).predict(x)
    ),
    "cosine_similarity": lambda x, y: metrics.pairwise.cosine_similarity(x),
    "r2_score": lambda x, y: metrics.r2_score(x, x * 0.9, multioutput="raw_values"),
}

if __name__ == "__main__":
    sklearn.set_config(array_api_dispatch=True)
    device, random = kr.device(sys.argv[1]), np.random.default_rng(0)
    labels = np.arange(60) % 3
    values = (random.normal(size=(60, 4)) * [1, 2, 3, 4] + 3 * labels[:, None]).astype("f4")
    for name, call in CALLS.items():
        wanted, actual = (
            call(values, labels),
            call(kr.asarray(values, device=device), kr.asarray(labels, device=device)),
        )
        assert isinstance(actual, kr.Tensor) and actual.device == device, name
        np.testing.assert_allclose(
            actual.numpy(), wanted, rtol=1e-4, atol=1e-5 * np.abs(wanted).max(), err_msg=name
        )
        print(name)
