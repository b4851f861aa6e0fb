"""The few matrix operations that every model shares, called without scipy's per-call checks."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, lapack

Array = NDArray[np.float64]

JITTER = 1e-10
"""The least variance, relative to the prior's, that a model grants any observation."""

_CHUNK_ENTRIES = 1 << 16


def inverse_cholesky(matrix: Array) -> Array:
    """The lower triangular R with R'R = inverse(matrix); raises LinAlgError unless the matrix is positive definite.

    Models keep R rather than the Cholesky factor, because multiplying is several times faster than solving.
    """
    if not len(matrix):
        return np.zeros((0, 0))
    # LAPACK is column-major: it sees the transpose of a numpy array without a copy.
    upper, failed = lapack.dpotrf(matrix.T, lower=0, clean=1)
    if failed or not np.isfinite(upper.trace()):
        raise np.linalg.LinAlgError("the covariance is not finite and positive definite: check the kernel's values")
    inverse: Array = lapack.dtrtri(upper, lower=0, overwrite_c=1)[0]
    return inverse.T


def whitener(covariance: Array, extra: Array | float) -> Array:
    """`inverse_cholesky` of covariance + diag(extra), with more on the diagonal if rounding calls for it."""
    matrix = covariance.copy()
    diagonal = np.einsum("ii->i", matrix)
    diagonal += extra
    for relative in (1e-8, 1e-6, 1e-4):
        try:
            return inverse_cholesky(matrix)
        except np.linalg.LinAlgError:
            diagonal += relative * diagonal.max()
    return inverse_cholesky(matrix)


def solve_positive(matrix: Array, vector: Array) -> Array:
    """inverse(matrix) vector; raises LinAlgError unless the matrix is positive definite."""
    _, solution, failed = lapack.dposv(matrix.T, vector, lower=1)
    if failed:
        raise np.linalg.LinAlgError("the matrix is not positive definite")
    return np.asarray(solution)


def log_determinant(whitening: Array) -> float:
    """log det of the matrix whose `inverse_cholesky` is given."""
    return -2 * float(np.log(whitening.diagonal()).sum())


def times_triangle(matrix: Array, lower: Array, transposed: bool = False) -> Array:
    """matrix @ lower, or matrix @ lower.T, for a lower triangular matrix: half the work of a general product."""
    product: Array = blas.dtrmm(1.0, lower.T, matrix.T, lower=0, trans_a=int(transposed))
    return product.T


def half_square(lower: Array) -> Array:
    """The lower triangular H with H + H' = lower' lower, in a sixth of the work of a general product."""
    if not len(lower):
        return lower.copy()
    upper: Array = lapack.dlauum(lower.T, lower=0)[0]
    np.einsum("ii->i", upper)[:] /= 2
    return upper.T


def weighted_square(rows: Array, weights: Array) -> Array:
    """rows' diag(weights) rows. numpy does half the work for a product s's, so the two signs are taken apart."""
    scaled, negative = rows * np.sqrt(np.abs(weights))[:, None], weights < 0
    if not negative.any():
        return scaled.T @ scaled
    plus, minus = scaled[~negative], scaled[negative]
    return plus.T @ plus - minus.T @ minus


def square_root(covariance: Array) -> Array:
    """An S with S S' = covariance, which may be singular."""
    values, vectors = np.linalg.eigh(covariance)
    return np.asarray(vectors * np.sqrt(np.maximum(values, 0)))


def column_dots(a: Array, b: Array) -> Array:
    """diag(a'b)."""
    dots: Array = np.einsum("ij,ij->j", a, b)
    return dots


def row_dots(a: Array, b: Array) -> Array:
    """diag(a b')."""
    return np.asarray(np.vecdot(a, b))


def chunks(rows: int, width: int) -> Iterator[slice]:
    """Slices that cut a rows x width computation into pieces that stay in the processor's cache."""
    step = max(_CHUNK_ENTRIES // max(width, 1), 256)
    return (slice(start, start + step) for start in range(0, rows, step))
