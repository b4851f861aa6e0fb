"""A definition in the form that the service works with: named columns, and the engine's `Problem`."""

import functools
import math

from surefoot_api.v1 import surefoot_pb2 as pb
from surefoot_engine.search import Categories, Constraint, Limit, Problem, Range, Space
from surefoot_service.studies.checks import MAX_METRICS, check_count, check_name
from surefoot_service.studies.columns import Columns, range_of, step_of
from surefoot_service.studies.errors import Invalid, shown
from surefoot_service.studies.inequalities import Inequality, read_bounds, read_linear

DEFAULT_KERNEL = "matern52"
DEFAULT_ACQUISITION = "expected_improvement"


@functools.lru_cache(maxsize=1024)
def blueprint_of(definition: bytes) -> "Blueprint":
    return Blueprint(pb.Definition.FromString(definition))


class Blueprint:
    """Built from a definition whose parameters are sound. Raises `Invalid` if what refers to them is not."""

    def __init__(self, definition: pb.Definition) -> None:
        self.definition = definition
        self.params = Columns(definition.parameters, "parameter")
        self.context = Columns(definition.context, "context variable")
        self.objective = definition.objectives[0].metric
        self.limits = self._read_limits()
        self.modelled = [self.objective, *self.limits]
        """The metrics in the columns of the engine's history."""
        self.width = len(self.params) + len(self.context)
        self._fixed = self.params.given("fixed", definition.fixed)
        self.params.check_in_ranges("fixed", self._fixed)
        self._constraints = [
            (text, self._constraint(text, inequality))
            for text in definition.constraints
            for inequality in read_linear("constraints", text, self.params.names)
        ]
        steps = definition.max_step
        self.problem = Problem(
            space=Space(_dimensions(self.params, self._fixed), tuple(rule for _, rule in self._constraints)),
            maximize=definition.objectives[0].goal == pb.Objective.MAXIMIZE,
            noisy=definition.noisy or not definition.HasField("noisy"),
            seed=definition.seed,
            start=tuple(self._completed("start", definition.start)) if definition.start.ByteSize() else None,
            budget=definition.budget or None,
            limits=tuple(self.limits.values()),
            max_risk=definition.max_risk or None,
            max_step=tuple(steps.get(name, math.inf) for name in self.params.names) if steps else None,
            context=Space(_dimensions(self.context, {})),
            drift=definition.drift,
            kernel=definition.kernel or DEFAULT_KERNEL,
            acquisition=definition.acquisition or DEFAULT_ACQUISITION,
            margin=definition.margin,
            mcmc=definition.mcmc,
        )

    def suggestible(self, field: str, settings: pb.Settings) -> list[float]:
        """The row of settings that are to be suggested, and so must obey the ranges, steps and constraints."""
        row = self._completed(field, settings)
        values = dict(zip(self.params.names, row, strict=True))
        self.params.check_in_ranges(field, values)
        for name, value in self._fixed.items():
            if values[name] != value:
                raise Invalid(f"{field}.{name} differs from the value that it is fixed at; leave it out, or free it")
        for text, constraint in self._constraints:
            terms = [weight * value for weight, value in zip(constraint.weights, row, strict=True)]
            if math.fsum(terms) > constraint.bound + 1e-14 * sum(map(abs, terms)):
                raise Invalid(f"{field} breaks the constraint {shown(text)}; give settings that meet it")
        return row

    def _completed(self, field: str, settings: pb.Settings) -> list[float]:
        whole = pb.Settings()
        whole.MergeFrom(self.definition.fixed)
        whole.MergeFrom(settings)
        return self.params.row(field, whole)

    def _read_limits(self) -> dict[str, Limit]:
        limits: dict[str, Limit] = {}
        for text in self.definition.limits:
            for bound in read_bounds("limits", text):
                check_name("limits: the metric", bound.name)
                if bound.name != self.objective and bound.name in (*self.params.names, *self.context.names):
                    raise Invalid(
                        f"limits: {shown(text)} bounds {shown(bound.name)}, which is not a measured metric; "
                        "change its range, or use constraints"
                    )
                old = limits.get(bound.name, Limit())
                low = old.low if "<" in bound.operator else max(old.low, bound.number)
                high = old.high if ">" in bound.operator else min(old.high, bound.number)
                if low >= high:
                    raise Invalid(f"limits: {shown(text)} leaves {shown(bound.name)} no room; allow a range of values")
                limits[bound.name] = Limit(low, high)
        check_count("limits", len({self.objective, *limits}), MAX_METRICS, "metrics")
        return limits

    def _constraint(self, text: str, inequality: Inequality) -> Constraint:
        slack = math.inf
        for name, weight in inequality.weights.items():
            if name in self.params.options:
                raise Invalid(f"constraints: {shown(text)} uses the choice {shown(name)}; use floats and integers only")
            span, step = range_of(self.params.parameters[name]), step_of(self.params.parameters[name])
            slack = min(slack, abs(weight) * (1e-2 * step if step else 1e-6 * (span.high - span.low)))
        # The engine knows only <=, so < is kept by a margin that is small beside the steps and ranges.
        bound = inequality.bound - slack if inequality.strict else inequality.bound
        return Constraint(tuple(inequality.weights.get(name, 0.0) for name in self.params.names), bound)


def _dimensions(columns: Columns, fixed: dict[str, float]) -> tuple[Range | Categories, ...]:
    def dimension(name: str, parameter: pb.Parameter) -> Range | Categories:
        if name in columns.options:
            return Categories(len(columns.options[name]), fixed=int(fixed[name]) if name in fixed else None)
        span, step = range_of(parameter), step_of(parameter)
        return Range(span.low, span.high, log=span.log, step=step, periodic=span.periodic, fixed=fixed.get(name))

    return tuple(dimension(name, parameter) for name, parameter in columns.parameters.items())
