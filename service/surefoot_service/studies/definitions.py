"""Checks a definition field by field, and tells two definitions apart."""

import math
from collections.abc import Collection

from google.protobuf import text_format
from google.protobuf.message import Message

from surefoot_api.v1 import surefoot_pb2 as pb
from surefoot_engine.search import ACQUISITIONS, KERNELS
from surefoot_service.studies import checks
from surefoot_service.studies.blueprint import DEFAULT_ACQUISITION, DEFAULT_KERNEL, Blueprint
from surefoot_service.studies.checks import check_count, check_label, check_name, check_number, check_positive
from surefoot_service.studies.columns import option_key, option_value, range_of, step_of
from surefoot_service.studies.errors import Invalid, hint, shown

_LARGEST_INTEGER = 2**53


def check_definition(definition: pb.Definition) -> Blueprint:
    """Checks everything but the start's place in the space, which an edit is free to move away from."""
    check_count("definition", definition.ByteSize(), checks.MAX_RECORD_BYTES, "bytes")
    if not definition.parameters:
        raise Invalid("parameters is empty; give at least one parameter to search")
    count = len(definition.parameters) + len(definition.context)
    check_count("parameters", count, checks.MAX_PARAMETERS, "parameters, with the context,")
    seen: set[str] = set()
    for field, parameters in (("parameters", definition.parameters), ("context", definition.context)):
        for parameter in parameters:
            check_parameter(field, parameter)
            if parameter.name in seen:
                raise Invalid(f"{field}: the name {shown(parameter.name)} is used twice; rename one")
            seen.add(parameter.name)
    _check_objective(definition)
    _check_search(definition)
    _check_care(definition)
    check_count("constraints", len(definition.constraints), checks.MAX_CONSTRAINTS, "constraints")
    check_count("limits", len(definition.limits), 2 * checks.MAX_METRICS, "limits")
    check_count("learn_from", len(definition.learn_from), checks.MAX_SOURCES, "studies")
    for place, name in enumerate(definition.learn_from):
        check_name("learn_from", name)
        if name in definition.learn_from[:place]:
            raise Invalid(f"learn_from names {shown(name)} twice; remove one")
    blueprint = Blueprint(definition)
    if definition.constraints and not blueprint.problem.space.is_satisfiable():
        raise Invalid(
            f"constraints: no settings within the ranges, steps and fixed values meet "
            f"{' and '.join(map(shown, definition.constraints[:8]))}; loosen them, or widen the ranges"
        )
    return blueprint


def check_parameter(field: str, parameter: pb.Parameter) -> None:
    check_name(f"{field}: a name", parameter.name)
    field = f"{field}.{parameter.name}"
    check_label(f"{field}.unit", parameter.unit)
    if parameter.WhichOneof("kind") is None:
        raise Invalid(f"{field} has no kind; make it a float, an integer or a choice")
    if parameter.HasField("choice"):
        _check_options(field, parameter.choice)
    else:
        _check_range(field, parameter)


def _check_options(field: str, choice: pb.Options) -> None:
    if not choice.options:
        raise Invalid(f"{field} has no options; give at least one")
    check_count(field, len(choice.options), checks.MAX_CHOICES, "choices")
    seen = set()
    for option in choice.options:
        if option.WhichOneof("kind") is None:
            raise Invalid(f"{field} has an empty option; give text, a number, or true or false")
        check_label(f"{field}: the option", option.text)
        check_number(f"{field}: an option", option.number)
        if option_key(option) in seen:
            raise Invalid(f"{field} has the option {shown(option_value(option))} twice; remove one")
        seen.add(option_key(option))


def _check_range(field: str, parameter: pb.Parameter) -> None:
    span = range_of(parameter)
    for end in ("low", "high"):
        if not span.HasField(end):
            raise Invalid(f"{field}.{end} is missing; give both ends of the range")
        check_number(f"{field}.{end}", getattr(span, end))
    ends = f"low is {shown(span.low)} and high is {shown(span.high)}"
    if span.low > span.high:
        raise Invalid(f"{field}: {ends}, so the bounds are reversed; swap them")
    width = span.high - span.low
    if width < max(1 / checks.MAX_MAGNITUDE, 16 * math.ulp(span.high)):
        raise Invalid(f"{field}: {ends}, which leaves nothing to search; widen the range, and fix it to hold one value")
    if span.log and span.low < 1 / checks.MAX_MAGNITUDE:
        raise Invalid(f"{field}.low is {shown(span.low)}, but a log range must start above 0; raise it, or drop log")
    if span.log and span.periodic:
        raise Invalid(f"{field} is both log and periodic; drop one")
    if span.HasField("step"):
        check_positive(f"{field}.step", span.step)
        if span.step > width * (1 + 1e-9):
            raise Invalid(f"{field}.step is {shown(span.step)}, but {ends}; use a step that fits in the range")
        if span.step < math.ulp(max(-span.low, span.high)) / 2:
            raise Invalid(f"{field}.step is {shown(span.step)}, too fine to tell values apart; leave it out")
    if parameter.HasField("integer"):
        for part, value in (("low", span.low), ("high", span.high), ("step", span.step)):
            if value % 1 or abs(value) > _LARGEST_INTEGER:
                raise Invalid(f"{field}.{part} is {shown(value)}; give a whole number within ±2^53, or use a float")


def _check_objective(definition: pb.Definition) -> None:
    if len(definition.objectives) != 1:
        raise Invalid(f"objectives has {len(definition.objectives)}; give exactly one metric to maximize or minimize")
    objective = definition.objectives[0]
    check_name("the objective's metric", objective.metric)
    check_label("the objective's unit", objective.unit)
    if objective.goal not in (pb.Objective.MAXIMIZE, pb.Objective.MINIMIZE):
        raise Invalid(f"the objective {shown(objective.metric)} has no goal; set it to MAXIMIZE or MINIMIZE")


def _check_search(definition: pb.Definition) -> None:
    if definition.HasField("budget") and not 1 <= definition.budget <= checks.MAX_TRIALS:
        raise Invalid(f"budget is {definition.budget}; give 1 to {checks.MAX_TRIALS:,} trials, or leave it out")
    if definition.seed < 0:
        raise Invalid(f"seed is {definition.seed}; give 0 or more")
    checks.check_not_negative("margin", definition.margin)
    _check_known("kernel", definition.kernel, KERNELS)
    _check_known("acquisition", definition.acquisition, ACQUISITIONS)


def _check_known(field: str, name: str, known: Collection[str]) -> None:
    if name and name not in known:
        raise Invalid(f"{field} is {shown(name)}, which is unknown; {hint(name, known)}")


def _check_care(definition: pb.Definition) -> None:
    if definition.HasField("max_risk") and not 0 < definition.max_risk < 1:
        raise Invalid(f"max_risk is {shown(definition.max_risk)}; give a chance between 0 and 1, such as 0.03 for 3%")
    numeric = {p.name: step_of(p) or 0.0 for p in definition.parameters if not p.HasField("choice")}
    for name, step in definition.max_step.items():
        if name not in numeric:
            raise Invalid(f"max_step: {shown(name)} is not a float or integer parameter; {hint(name, numeric)}")
        check_positive(f"max_step.{name}", step)
        if step < numeric[name]:
            raise Invalid(
                f"max_step.{name} is {shown(step)}, less than its step of {shown(numeric[name])}, "
                "so it could never move; raise it, or fix the parameter"
            )
    if not definition.start.ByteSize() and (definition.HasField("max_risk") or definition.max_step):
        field = "max_step" if definition.max_step else "max_risk"
        raise Invalid(f"{field} needs a start to step out from; give settings that are known to work as start")


def differences(stored: pb.Definition, asked: pb.Definition) -> list[str]:
    """How two definitions differ in meaning. Order, spacing and spelled-out defaults do not count."""
    old, new = _meaning(stored), _meaning(asked)
    if not asked.HasField("seed"):
        del old["seed"]
    return [
        f"{field} is {old.get(field, 'absent')} there and {new.get(field, 'absent')} here"
        for field in old | new
        if old.get(field) != new.get(field)
    ]


def _meaning(definition: pb.Definition) -> dict[str, str]:
    meaning = {
        "objectives": ", ".join(map(_one_line, definition.objectives)),
        "noisy": str(definition.noisy or not definition.HasField("noisy")),
        "kernel": definition.kernel or DEFAULT_KERNEL,
        "acquisition": definition.acquisition or DEFAULT_ACQUISITION,
        "learn_from": str(sorted(definition.learn_from)),
    }
    meaning |= {field: shown(getattr(definition, field)) for field in ("drift", "margin", "mcmc")}
    for optional in ("budget", "seed", "max_risk"):
        if definition.HasField(optional):
            meaning[optional] = shown(getattr(definition, optional))
    for field in ("constraints", "limits"):
        meaning[field] = str(sorted("".join(text.split()) for text in getattr(definition, field)))
    for field in ("parameters", "context"):
        meaning |= {f"{field}.{parameter.name}": _described(parameter) for parameter in getattr(definition, field)}
    for field, settings in (("start", definition.start), ("fixed", definition.fixed)):
        meaning |= {f"{field}.{name}": shown(value) for name, value in settings.numbers.items()}
        meaning |= {f"{field}.{name}": _option(option) for name, option in settings.choices.items()}
    return meaning | {f"max_step.{name}": shown(step) for name, step in definition.max_step.items()}


def _one_line(message: Message) -> str:
    return f"({text_format.MessageToString(message, as_one_line=True, as_utf8=True)})"


def _option(option: pb.Option) -> str:
    return repr(option.text) if option.HasField("text") else shown(option_value(option))


def _described(parameter: pb.Parameter) -> str:
    unit = f" in {parameter.unit}" if parameter.unit else ""
    if parameter.HasField("choice"):
        return f"a choice of {', '.join(sorted(map(_option, parameter.choice.options)))}{unit}"
    span, step = range_of(parameter), step_of(parameter)
    return (
        f"{'an integer' if parameter.HasField('integer') else 'a float'} from {shown(span.low)} to {shown(span.high)}"
        f"{f' by {shown(step)}' if step else ''}{unit}{', log' * span.log}{', periodic' * span.periodic}"
    )
