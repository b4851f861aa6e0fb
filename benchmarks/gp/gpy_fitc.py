"""GPy's FITC on kin40k. It runs in GPy's own interpreter: python gpy_fitc.py ARRAYS.npz RESULT.npz."""

import sys
import time

import GPy
import numpy as np


def main(source, target):
    x, y, test = (np.load(source)[name] for name in ("x", "y", "test"))
    cpu, wall = time.process_time(), time.perf_counter()
    exact = GPy.models.GPRegression(x[:1024], y[:1024, None], GPy.kern.RBF(x.shape[1], ARD=True))
    exact.optimize(max_iters=100)
    z = x[np.random.default_rng(0).permutation(len(x))[:200]]
    noise = GPy.likelihoods.Gaussian(variance=float(exact.likelihood.variance[0]))
    fitc = GPy.inference.latent_function_inference.FITC()
    model = GPy.core.SparseGP(x, y[:, None], z, exact.kern.copy(), noise, inference_method=fitc)
    model.optimize(max_iters=200)
    seconds = [time.process_time() - cpu, time.perf_counter() - wall]
    mean, variance = model.predict(test)
    np.savez(target, mean=mean[:, 0], variance=variance[:, 0], seconds=seconds, version=GPy.__version__)


if __name__ == "__main__":
    main(*sys.argv[1:])
