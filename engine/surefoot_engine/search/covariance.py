"""The kernels of a study, where their fits start, and their priors. Inputs span 1, and readings have variance 1."""

import math

import numpy as np

from surefoot_engine import gp

from .problem import KERNELS, Problem
from .swell import Swell
from .tasks import LIKELY_AGREEMENT, Tasks
from .trend import Trend

_NOISE = 0.06


def metric_hyper(problem: Problem, tasks: int, restart: int = 0) -> gp.Hyperparameters:
    """Local variation plus a trend. Each restart sets out from other length scales."""
    local: gp.Kernel = _local(problem, 1.0, stretch=3.0**restart)
    # How much a phase matters depends on amplitudes and rates. Without phases, the slopes mostly fit chance. And from a
    # start that works, the lure of lively settings costs falls and saves few trials.
    if problem.space.periodic.any() and problem.start is None:
        local = Swell(local, np.zeros(problem.space.has_ends.sum()))
    return gp.Hyperparameters(_shared(local + Trend(np.full(3, 0.02)), tasks), noise=_NOISE)


def metric_prior(hyper: gp.Hyperparameters, inputs: int) -> gp.LogDensity:
    """The library's prior, but expecting more noise: taking noise for fine detail makes the search's steps shrink."""
    kernel = (len(hyper.kernel.theta), hyper.kernel.prior(inputs + 1))
    return gp.independent([kernel, (1, gp.student(0.0, 1.5)), (1, gp.student(math.log(_NOISE), 2.0))])


def feasibility_hyper(problem: Problem, tasks: int, stretch: float = 1.0) -> gp.Hyperparameters:
    return gp.Hyperparameters(_shared(_local(problem, _latent_variance(problem), stretch), tasks))


def feasibility_prior(hyper: gp.Hyperparameters, problem: Problem) -> gp.LogDensity:
    """The library's prior, but larger and smoother: falls are far more predictable than a coin, and come in regions."""
    density, shift = hyper.prior(len(problem.groups) + 1), np.zeros(len(hyper.theta))
    shift[0] = math.log(_latent_variance(problem))
    shift[1 : 1 + len(local_part(hyper.kernel).scales)] = math.log(3.0)
    return lambda theta: density(theta - shift)


def local_part(kernel: gp.Kernel) -> gp.Stationary:
    """The stationary term of a study's kernel."""
    assert isinstance(kernel, Tasks)
    local = kernel.within.left if isinstance(kernel.within, gp.Sum) else kernel.within
    local = local.within if isinstance(local, Swell) else local
    assert isinstance(local, gp.Stationary)
    return local


def _latent_variance(problem: Problem) -> float:
    """A classifier that is sure of itself saves falls, but slows the recovery from a change."""
    return 4.0 if problem.drift else 16.0


def _local(problem: Problem, variance: float, stretch: float = 1.0) -> gp.Stationary:
    count = len(problem.space) + len(problem.context)
    lengths = np.full(count, 0.3 * math.sqrt(count) * stretch)
    return KERNELS[problem.kernel](variance, length_scale=lengths, groups=problem.groups)


def _shared(kernel: gp.Kernel, tasks: int) -> Tasks:
    return Tasks(kernel, np.full(tasks - 1, LIKELY_AGREEMENT))
